//! Which tiles are seen through. The tests of the `kerngrad` crate check the numbers.

use kerngrad_plan::Step;

use crate::fixture::{Launch, kernel};
use crate::{Derivative, Request, differentiate};

const FILTER: &str = "for (int j = 0; j < 3; j++) for (int i = 0; i < 3; i++)
                        sum += weights[3 * j + i] * tile[ly + j][lx + i];";
const EACH: &str = "for (int j = ly; j < 10; j += 8) for (int i = lx; i < 10; i += 8)";

fn reverse(fill: &str, read: &str) -> Derivative {
    let f = kernel(&format!(
        "#define INSIDE(x, y) ((x) >= 0 && (x) < w && (y) >= 0 && (y) < h)
         #define PIXEL(x, y) (INSIDE(x, y) ? image[(y) * w + (x)] : 0.0f)
         kernel void k(global const float* image, global const float* weights, global float* out, int w, int h) {{
           local float tile[10][10], table[9];
           int lx = get_local_id(0), ly = get_local_id(1), x = get_global_id(0), y = get_global_id(1);
           int left = get_group_id(0) * 8 - 1, top = get_group_id(1) * 8 - 1;
           float sum = 0;
           {fill}
           barrier(CLK_LOCAL_MEM_FENCE);
           if (x >= w || y >= h) return;
           {read}
           out[y * w + x] = sum;
         }}"
    ));
    let (wrt, of, group_size) = (vec![0, 1], vec![2], Some([8, 8, 1]));
    differentiate(&f, &Request { wrt, of, group_size, ..Request::default() }).unwrap()
}

fn is_untiled(derivative: &Derivative, launch: Launch) -> bool {
    derivative.notes.iter().any(|note| note.text.contains("is read in its place"))
        && matches!(&derivative.plan.steps[..], [Step::If { condition, .. }] if launch.evaluate(condition) != 0)
}

const RAGGED: Launch = Launch::new(&[32, 16], &[8, 8], &[("w", 30), ("h", 14)]);

#[test]
fn copies_with_halos_are_seen_through() {
    let cross =
        "sum = tile[ly + 1][lx] + tile[ly + 1][lx + 2] + tile[ly][lx + 1] + tile[ly + 2][lx + 1];";
    for (fill, read) in [
        (&*format!("{EACH} tile[j][i] = PIXEL(left + i, top + j);"), FILTER),
        (&format!("{EACH} tile[j][i] = image[clamp(top + j, 0, h - 1) * w + clamp(left + i, 0, w - 1)];"), FILTER),
        (
            &format!("{EACH} if (!INSIDE(left + i, top + j)) tile[j][i] = 1; else tile[j][i] = image[(top + j) * w + left + i];"),
            FILTER,
        ),
        (
            "for (int k = ly * 8 + lx; k < 100; k += 64) tile[k / 10][k % 10] = PIXEL(left + k % 10, top + k / 10);
             if (ly < 3 && lx < 3) table[3 * ly + lx] = weights[3 * ly + lx];",
            &*FILTER.replace("weights", "table"),
        ),
        (
            "tile[ly + 1][lx + 1] = x < w && y < h ? image[y * w + x] : 0;
             if (lx == 0) tile[ly + 1][0] = x > 0 && y < h ? image[y * w + x - 1] : 0;
             if (lx == 7) tile[ly + 1][9] = PIXEL(x + 1, y);
             if (ly < 1) { tile[ly][lx + 1] = PIXEL(x, y - 1); tile[ly + 9][lx + 1] = PIXEL(x, y + 8); }",
            cross,
        ),
    ] {
        let derivative = reverse(fill, read);
        assert!(is_untiled(&derivative, RAGGED), "{fill}");
        assert!(!is_untiled(&derivative, Launch { bytes: 4 * 30 * 14 - 4, ..RAGGED }), "{fill}");
    }
}

#[test]
fn near_misses_keep_their_tiles() {
    let plain = format!("{EACH} tile[j][i] = PIXEL(left + i, top + j);");
    for (fill, read) in [
        (&*format!("{EACH} tile[j][i] = 2 * PIXEL(left + i, top + j);"), FILTER),
        (&format!("{EACH} tile[j][i] = PIXEL(left + j, top + i);"), FILTER),
        (&format!("{EACH} tile[j][i] = i == 0 ? 0 : PIXEL(left + i, top + j);"), FILTER),
        (&format!("{EACH} tile[j][i] = out[0] > 0 ? PIXEL(left + i, top + j) : 0;"), FILTER),
        (&format!("{plain} if (lx == 0) tile[ly][0] = PIXEL(x, y);"), FILTER),
        (&format!("{plain} if (x == 0) tile[ly][0] = 1;"), FILTER),
        (&plain, "sum = tile[ly][lx] * tile[ly][7 - lx];"),
    ] {
        assert!(!is_untiled(&reverse(fill, read), RAGGED), "{fill} {read}");
    }
}
