//! Terms of a coupled-cluster doubles residual, on blocks of one vector. Prints its squared norm.

use tenon::{Error, Session, View, ViewMut};

const O: usize = 4; // occupied orbitals
const V: usize = 10; // virtual ones
const N: usize = O + V;
const STRIDES: [isize; 4] = [(N * N * N) as isize, (N * N) as isize, N as isize, 1];

fn block<'a>(eri: &'a [f64], shape: &'a [usize]) -> Result<View<'a>, Error> {
    let offset = shape.iter().fold(0, |offset, &x| offset * N + if x == V { O } else { 0 });
    View::strided(eri, shape, &STRIDES, offset)
}

fn main() -> Result<(), Error> {
    let eri: Vec<f64> = (0..N.pow(4)).map(|x| (x * x % 11) as f64 - 5.0).collect();
    let t: Vec<f64> = (0..(V * O).pow(2)).map(|x| (x * x % 7) as f64 - 3.0).collect();
    let mut r = vec![0.0; t.len()];
    let (t, w) = (View::new(&t, &[V, V, O, O])?, block(&eri, &[O, V, V, O])?);

    let session = Session::new()?;
    let terms: [(f64, &str, &[View]); 5] = [
        (1.0, "abij->abij", &[block(&eri, &[V, V, O, O])?]),
        (0.5, "abcd,cdij->abij", &[block(&eri, &[V; 4])?, t]),
        (0.25, "klcd,cdij,abkl->abij", &[block(&eri, &[O, O, V, V])?, t, t]),
        (1.0, "kbcj,acik->abij", &[w, t]),
        (-1.0, "kbci,acjk->abij", &[w, t]),
    ];
    let mut out = ViewMut::new(&mut r, &[V, V, O, O])?;
    for (alpha, subscripts, inputs) in terms {
        session.einsum(subscripts, inputs).alpha(alpha).beta(1.0).run(&mut out)?;
    }

    let (r, mut norm) = (View::new(&r, &[V, V, O, O])?, [0.0]);
    session.einsum("abij,abij->", &[r, r]).run(&mut ViewMut::new(&mut norm, &[])?)?;
    println!("{:.4}", norm[0]);
    Ok(())
}
