//! As call.c, with views that are made for each call.

use std::time::{Duration, Instant};
use tenon::{Error, Session, View, ViewMut};

const ROUNDS: u32 = 200;
const CALLS: u32 = 5000;

fn main() -> Result<(), Error> {
    let (session, a, b, mut c) = (Session::new()?, [0.0; 16], [0.0; 16], [0.0; 16]);
    let mut best = Duration::MAX;
    for _ in 0..ROUNDS {
        let start = Instant::now();
        for _ in 0..CALLS {
            let inputs = [View::new(&a, &[4, 4])?, View::new(&b, &[4, 4])?];
            session.einsum("ik,kj->ij", &inputs).run(&mut ViewMut::new(&mut c, &[4, 4])?)?;
        }
        best = best.min(start.elapsed() / CALLS);
    }
    println!("{} ns: Rust", best.as_nanos());
    Ok(())
}
