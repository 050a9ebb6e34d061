// Bounds checks make no loops, and a match has a table with no bounds check. See marks.h.
extern "C" {
    fn depth0(x: i32) -> i32;
    fn depth1(x: i32) -> i32;
}

#[repr(u8)]
#[derive(Clone, Copy)]
pub enum Op { A, B, C, D, E, F, G, H, I, J }

#[no_mangle]
pub unsafe fn checked(a: &[i32], i: usize, j: usize) -> i32 {
    let mut sum = depth0(a[i]);
    if sum > 3 { sum += depth0(a[j]) }
    if sum > 9 { sum += depth0(a[i + j]) / a[0] }
    sum
}

#[no_mangle]
pub unsafe fn matched(mut op: *const Op) -> i32 {
    let mut sum = 0;
    loop {
        sum = match *op {
            Op::A => sum + depth1(1), Op::B => sum - depth1(2), Op::C => sum * depth1(3), Op::D => sum ^ depth1(4),
            Op::E => sum | depth1(5), Op::F => sum & depth1(6), Op::G => depth1(7) - sum, Op::H => depth1(sum) + 8,
            Op::I => depth1(sum) * 9, Op::J => depth1(depth1(sum)),
        };
        op = op.add(1);
        if depth1(sum) == 0 { return sum }
    }
}
