// Iterator chains and the regex crate, from librust-regex-dev: counts a pattern's matches on stdin.
use std::collections::HashMap;
use std::io::BufRead;

fn main() {
    let pattern = std::env::args().nth(1).unwrap_or_else(|| r"\w+".into());
    let pattern = regex::Regex::new(&pattern).expect("a regular expression");
    let mut counts: HashMap<String, usize> = HashMap::new();
    for line in std::io::stdin().lock().lines().map_while(Result::ok) {
        for found in pattern.find_iter(&line) {
            *counts.entry(found.as_str().to_lowercase()).or_default() += 1;
        }
    }
    let mut ranked: Vec<_> = counts.into_iter().collect();
    ranked.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    for (text, count) in ranked.iter().take(20) {
        println!("{count:8} {text}");
    }
}
