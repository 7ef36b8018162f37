//! NumPy itself saves the files.

use std::process::Command;

use crate::sandbox::{Ran, Sandbox};

const KERNEL: &str = "typedef struct { uchar n; float w[2]; } Item;
kernel void k(global const float* x, global const int* at, global const Item* p, float a, global float* y) {
  size_t i = get_global_id(0);
  y[i] = a * x[at[i]] + p[1].n * p[1].w[1];
}";

const CLEAN: &str = "
x = np.arange(12, dtype='f4').reshape(2, 3, 2)
at = np.array([1, 2, 7, 10], 'i4')
fields = lambda n, w: [('n', n), ('w', w, (2,))]
p = np.array([(0, (0, 0)), (200, (0, 0.5))], np.dtype(fields('u1', 'f4'), align=True))
a = np.float32(2)
clean = dict(x=x, at=at, p=p, a=a)
np.savez('clean.npz', **clean)
";
const RESULT: &str = "y = [102, 104, 114, 120]\n";

fn saved(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", KERNEL);
    let script = format!("import numpy as np\n{CLEAN}\n{script}");
    let ran = Ran::of(Command::new("python3").args(["-c", &script]).current_dir(sandbox.path("")));
    assert_eq!(
        ran.status,
        Some(0),
        "this test needs NumPy, which `make test` installs\n{}",
        ran.log
    );
    sandbox
}

/// The launch in which `file` gives the arguments `names`, and a clean one the others.
fn launch(file: &str, names: &[&str]) -> String {
    let value =
        |name| if names.contains(&name) { file.replace('*', name) } else { "clean.npz".into() };
    let arguments = ALL.map(|name| format!("--arg {name}={}", value(name))).join(" ");
    format!("run k.cl --device cpu --global 4 --arg y=zeros:4 {arguments}")
}

const ALL: [&str; 4] = ["x", "at", "p", "a"];

#[test]
fn every_order_version_and_archive_gives_the_same() {
    let sandbox = saved(
        "for name, it in clean.items():
    it = np.asarray(it)
    np.save(f'{name}-fortran.npy', np.array(it, order='F'))
    np.save(f'{name}-big.npy', it.astype(it.dtype.newbyteorder('>')))
    for major in 2, 3:
        with open(f'{name}-{major}.NPY', 'wb') as file:
            np.lib.format.write_array(file, it, (major, 0))
    np.savez(f'{name}-alone.npz', it)
np.savez_compressed('größe.npz', **{f'my_{name}': it for name, it in clean.items()})",
    );
    let files = "clean.npz *-fortran.npy *-big.npy *-2.NPY *-3.NPY *-alone.npz größe.npz:my_*";
    for file in files.split(' ') {
        let ran = Ran::of(&mut sandbox.command(&launch(file, &ALL)));
        assert_eq!((ran.out.as_str(), ran.log.as_str()), (RESULT, ""), "{file}");
    }
    sandbox.fails(&launch("größe.npz", &["x"]), 2, &["no array `x`", "my_x, my_at"]);
    sandbox.fails(&launch("x-alone.npz:x", &["x"]), 2, &["no array `x`", "arr_0"]);
    sandbox.write("cut.npz", &std::fs::read(sandbox.path("clean.npz")).unwrap()[..300]);
    sandbox.fails(&launch("cut.npz", &["x"]), 2, &["not a whole .npz"]);
}

#[test]
fn numpys_default_types_are_converted_with_one_warning_each() {
    let sandbox = saved(
        "np.savez('wide.npz', x=np.asfortranarray(x, '>f8'), at=at.tolist(), a=2.0,
    p=p.astype(fields(int, float)), y=[9.0] * 4, d_y=[1.0, 2.0, 3.0, 4.0])",
    );
    let ran = Ran::of(&mut sandbox.command(&launch("wide.npz", &ALL)));
    assert_eq!((ran.out.as_str(), ran.log.lines().count()), (RESULT, 4), "{}", ran.log);
    let first = "warning: --arg x=wide.npz is float64, and is converted to float32\n";
    assert!(ran.log.starts_with(first), "{}", ran.log);

    let reverse = "--mode reverse --wrt x --seed y=wide.npz --out .";
    sandbox.ok(&format!("{} {reverse}", launch("wide.npz", &["x"])));
    let slopes = vec![0.0, 2.0, 4.0, 0.0, 0.0, 0.0, 0.0, 6.0, 0.0, 0.0, 8.0, 0.0];
    assert_eq!(sandbox.load::<f32>("d_x.npy"), (vec![2, 3, 2], slopes));
}

#[test]
fn an_image_of_doubles_is_converted() {
    let sandbox = saved("np.save('image.npy', np.asfortranarray(x[:, :, 0], float))");
    let source = "kernel void k(read_only image2d_t in, global float* y) {
                    *y = read_imagef(in, (int2)(2, 0)).x;
                  }";
    sandbox.write("i.cl", source);
    let line = "run i.cl --device cpu --global 1 --arg in=image.npy --arg y=zeros:1";
    assert_eq!(sandbox.ok(line), "y = [4]\n");
}

#[test]
fn numbers_that_would_change_are_refused() {
    let sandbox = saved(
        "np.savez('bad.npz', x=[0, 1e39], at=[0, 1, 2**31], a=2,
    p=np.array([(256, (0, 0))], fields(int, float)))
np.save('real.npy', at.astype(float))
np.save('objects.npy', np.array([{}]))",
    );
    for (file, name, cause) in [
        ("bad.npz", "x", "item 1 holds 1e39, which does not fit in `float`"),
        ("bad.npz", "at", "item 2 holds 2147483648, which does not fit in `int`"),
        ("bad.npz", "p", "item 0 holds 256"),
        ("bad.npz", "a", "its dtype is int64, and `float` needs float32"),
        ("real.npy", "at", "its dtype is float64, and `int` needs int32"),
        ("objects.npy", "x", "not an .npy file of numbers"),
    ] {
        sandbox.fails(&launch(file, &[name]), 2, &[cause]);
    }
}
