use tenon::{Session, View, ViewMut};

#[test]
fn complex_numbers_are_pairs() {
    let (z, mut out) = ([[1.0f32, 2.0], [3.0, -1.0]], [[1.0f64, 0.0]]);
    let (z, session) = (View::new(&z, &[2]).unwrap(), Session::new().unwrap());
    session.set_threads(1).unwrap();
    let mut total = ViewMut::new(&mut out, &[]).unwrap();
    session.einsum("α,α->", &[z.conj(), z]).alpha([0.0, 1.0]).beta(2.0).run(&mut total).unwrap();
    assert_eq!(out, [[2.0, 15.0]]);
}

#[test]
fn many_inputs_and_long_subscripts() {
    let (x, mut out) = ([1, 2], [0i64]);
    let inputs = [View::new(&x, &[2]).unwrap(); 40];
    let subscripts = ["i"; 40].join(",") + "->";
    let mut total = ViewMut::new(&mut out, &[]).unwrap();
    Session::new().unwrap().einsum(&subscripts, &inputs).run(&mut total).unwrap();
    assert_eq!(out, [(1 << 40) + 1]);
}

/// Every small view is tried, both as the input and as the output.
#[test]
fn a_view_is_served_only_if_it_lies_in_its_slice() {
    let session = Session::new().unwrap();
    let strides = [isize::MIN, -3, -1, 0, 1, 2, 3, isize::MAX / 8, isize::MAX];
    for (len, offset) in (0..8).flat_map(|len| (0..9).map(move |offset| (len, offset))) {
        for steps in strides.iter().flat_map(|&x| strides.map(|y| [x, y])) {
            let at = |i: usize| {
                offset as i128
                    + (i / 2) as i128 * steps[0] as i128
                    + (i % 2) as i128 * steps[1] as i128
            };
            let fits = (0..4).all(|i| (0..len as i128).contains(&at(i)));
            let (mut data, mut out) = ([0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0], [0.0; 4]);
            let read = View::strided(&data[..len], &[2, 2], &steps, offset).and_then(|x| {
                session.einsum("ij->ij", &[x]).run(&mut ViewMut::new(&mut out, &[2, 2])?)
            });
            assert_eq!(read.is_ok(), fits, "{len} {offset} {steps:?}");
            assert!(!fits || (0..4).all(|i| out[i] == at(i) as f64));
            let written =
                ViewMut::strided(&mut data[..len], &[2, 2], &steps, offset).and_then(|mut y| {
                    session.einsum("ij->ij", &[View::new(&out, &[2, 2])?]).run(&mut y)
                });
            assert!(fits || written.is_err(), "{len} {offset} {steps:?}");
        }
    }
}

#[test]
fn mistakes_are_named_and_write_nothing() {
    let (session, data, mut out) = (Session::new().unwrap(), [1.0; 4], [0.0f32; 4]);
    let (wide, narrow) = (View::new(&data, &[2, 2]).unwrap(), [1.0f32; 4]);
    let (x, row) = (View::new(&narrow, &[2, 2]).unwrap(), View::new(&narrow, &[4]).unwrap());
    let huge = View::strided(&narrow, &[2, usize::MAX], &[0, 0], 0).unwrap();
    let cases: [(&str, &[View], &str); 6] = [
        ("ik,lj->ij", &[x, x], "label 'k' of axis 1"),
        ("ij,j->ij", &[x, row], "has extent 4"),
        ("ij->ij", &[wide], "float64"),
        ("ij->ij\0", &[x], "NUL"),
        ("ij->ij", &[], "count of inputs"),
        ("ij->ij", &[huge], "extent"),
    ];
    for (subscripts, inputs, words) in cases {
        let mut y = ViewMut::new(&mut out, &[2, 2]).unwrap();
        let message = session.einsum(subscripts, inputs).run(&mut y).unwrap_err().message;
        assert!(message.contains(words), "{message}");
    }
    assert_eq!(out, [0.0; 4]);
    assert!(View::new(&data, &[3]).is_err() && View::strided(&data, &[2], &[1, 1], 0).is_err());
    assert!(unsafe { Session::from_library("libm.so.6") }.is_err());
    let mut y = ViewMut::new(&mut out, &[2, 2]).unwrap();
    session.einsum("ik,lj->ij", &[x, x]).lenient().run(&mut y).unwrap();
    assert_eq!(out, [4.0; 4]);
}
