use kerngrad_ir::{Format, Specifier};

#[test]
fn a_format_is_its_texts_and_conversions() {
    let format = Format::parse("é%%d %-8.3v2hlf%%%zu%%\n").unwrap();
    let vector = Specifier { field: "-8.3", lanes: 2, length: "hl", letter: 'f' };
    let size = Specifier { field: "", lanes: 1, length: "z", letter: 'u' };
    assert_eq!(format.conversions, [("é%%d ", vector), ("%%", size)]);
    assert_eq!(format.tail, "%%\n");
    assert_eq!([vector.to_string(), size.to_string()], ["%-8.3v2hlf", "%zu"]);
    assert_eq!(vector.by_lanes(""), "%-8.3f,%-8.3f");
}

#[test]
fn an_unknown_or_unfinished_conversion_is_named() {
    for conversion in ["%*d", "%v5hlf", "%vf", "%lhd", "%l3d", "%éd", "%5%d", "%n", "%"] {
        assert_eq!(Format::parse(&format!("%d {conversion}")), Err(conversion));
    }
}
