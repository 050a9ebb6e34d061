// An iterator chain: its loop is deep in the standard library.
mod stats {
    #[inline(never)]
    pub fn odd_squares(values: &[u64]) -> u64 {
        values.iter().filter(|v| *v % 2 == 1).map(|v| v * v).fold(1, |a, b| a * 3 + b)
    }
}

fn main() {
    let values: Vec<u64> = (0..std::env::args().count() as u64 * 9).collect();
    println!("{}", stats::odd_squares(&values));
}
