// A method, a trait's method, a generic function and a closure.
pub mod grid {
    pub struct Row(pub Vec<u64>);
    impl Row {
        #[inline(never)]
        pub fn total(&self) -> u64 { self.0.iter().map(|x| x * x).sum() }
    }
    impl Drop for Row {
        #[inline(never)]
        fn drop(&mut self) { std::hint::black_box(self); }
    }
    #[inline(never)]
    pub fn twice<T: Copy + std::ops::Add<Output = T>>(x: T) -> T { x + x }
}

#[no_mangle]
pub extern "C" fn run(n: u64) -> u64 { grid::Row(vec![n; n as usize]).total() + grid::twice(n) }
