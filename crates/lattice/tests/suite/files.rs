//! Gauge configurations in ILDG format.

use std::path::{Path, PathBuf};

use kerngrad_lattice::ildg::{self, Reader, Writer};
use kerngrad_lattice::{Complex, ErrorKind, Field, Float, Lattice, Result, Su3};

use crate::common::builder;

type Links<R = f64> = [Field<Su3<R>>; 4];

const EXTENTS: [usize; 4] = [2, 3, 2, 4];

/// The same links, spread over the ranks and in this process alone.
fn both() -> [Lattice; 2] {
    let spread = builder(&EXTENTS).build().unwrap();
    [Lattice::builder(EXTENTS).queue(spread.queue()).build().unwrap(), spread]
}

fn alone() -> Lattice {
    both()[0].clone()
}

/// Each number is its position in the file.
fn counting(lattice: &Lattice) -> Links {
    let link = |mu: usize, [x, y, z, t]: [usize; 4]| {
        let first = 18 * (mu + 4 * (x + 2 * (y + 3 * (z + 2 * t))));
        let number = |i, j| (first + 6 * i + 2 * j) as f64;
        Su3::from_fn(|i, j| Complex::new(number(i, j), number(i, j) + 1.0))
    };
    [0, 1, 2, 3].map(|mu| Field::from_fn(lattice, |site| link(mu, site)).unwrap())
}

fn random(lattice: &Lattice) -> Links {
    [0, 1, 2, 3].map(|seed| {
        let mut links = Field::<Su3>::gaussian(lattice, seed).unwrap();
        links.read_write().unwrap().iter_mut().for_each(|link| *link = link.special_unitary());
        links
    })
}

fn numbers<R: Float>(links: &Links<R>) -> Vec<f64> {
    let field =
        |field: &Field<Su3<R>>| bytemuck::cast_slice::<_, R>(&field.read().unwrap()).to_vec();
    links.iter().flat_map(field).map(Into::into).collect()
}

fn bytes_of(links: &Links, writer: &Writer) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    writer.write(folder.path().join("links.lime"), links).unwrap();
    std::fs::read(folder.path().join("links.lime")).unwrap()
}

fn read(bytes: &[u8], lattice: &Lattice) -> Result<Links> {
    Reader::from_bytes(bytes)?.read(lattice)
}

/// Runs `test` with a path in a new folder that all ranks share.
fn with_shared_path(lattice: &Lattice, test: impl FnOnce(&Path)) {
    let id = Field::from_fn(lattice, |_| fastrand::i64(0..)).unwrap();
    let folder =
        PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(id.get([0; 4]).unwrap().to_string());
    std::fs::create_dir_all(&folder).unwrap();
    test(&folder.join("links.lime"));
    // This waits for all ranks.
    id.get([0; 4]).unwrap();
    if lattice.ranks().rank() == 0 {
        std::fs::remove_dir_all(folder).unwrap();
    }
}

fn record(kind: &str, data: &[u8]) -> Vec<u8> {
    let mut record = b"\x45\x67\x89\xab\x00\x01\xc0\x00".to_vec();
    record.extend((data.len() as u64).to_be_bytes().iter().chain(kind.as_bytes()));
    record.resize(144, 0);
    record.extend(data);
    record.resize(record.len().next_multiple_of(8), 0);
    record
}

/// A file with only the records that ILDG demands, laid out as loosely as other codes do.
fn plain(elements: &str, data: &[u8]) -> Vec<u8> {
    let format = format!(
        "<ildgFormat>\n {elements}\n <lx> 2 </lx><ly>3</ly><lz>2</lz><lt>4</lt>\n</ildgFormat>\0"
    );
    [
        record("xlf-info", b"plaquette = 1"),
        record("ildg-format", format.as_bytes()),
        record("ildg-binary-data", data),
    ]
    .concat()
}

const DOUBLE: &str = "<field>su3gauge</field><precision>64</precision>";

/// The first `rows` of each link, as the file has them.
fn big_endian(links: &Links, rows: usize) -> Vec<u8> {
    let sites = links[0].lattice().local_sites();
    let links = sites.flat_map(|site| links.each_ref().map(|field| field.get(site).unwrap()));
    let entries = links.flat_map(|link| link.0[..rows].concat());
    entries.flat_map(|entry| [entry.re, entry.im]).flat_map(f64::to_be_bytes).collect()
}

#[test]
fn numbers_are_in_the_order_of_the_standard() {
    let count = 0..EXTENTS.iter().product::<usize>() as u16 * 72;
    let single = Vec::from_iter(count.clone().flat_map(|it| f32::from(it).to_be_bytes()));
    let double = Vec::from_iter(count.flat_map(|it| f64::from(it).to_be_bytes()));
    // QIO gives these checksums for the same numbers.
    for (bits, data, sums) in [
        (32, single, "<suma>d637b847</suma><sumb>8fa74058</sumb>"),
        (64, double, "<suma>b4dad266</suma><sumb>19611213</sumb>"),
    ] {
        let file = bytes_of(&counting(&alone()), &Writer::new().precision(bits));
        let mut due = record("ildg-binary-data", &data);
        due[6] = 0;
        assert!(file.windows(due.len()).any(|window| window == due));
        assert!(String::from_utf8_lossy(&file).contains(sums));
    }
}

#[test]
fn ranks_write_and_read_the_same_file() {
    let [alone, spread] = both();
    let by_x = builder(&EXTENTS).rank_grid(match spread.ranks().count() {
        4 => [2, 1, 2, 1],
        count => [count, 1, 1, 1],
    });
    for lattice in [spread, by_x.build().unwrap()] {
        with_shared_path(&lattice, |path| {
            let links = random(&lattice);
            ildg::write(path, &links).unwrap();
            assert!(std::fs::read(path).unwrap() == bytes_of(&random(&alone), &Writer::new()));
            assert_eq!(numbers::<f64>(&ildg::read(path, &lattice).unwrap()), numbers(&links));

            Writer::new().precision(32).logical_name("lfn://test/7").write(path, &links).unwrap();
            let file = Reader::open(path).unwrap();
            assert_eq!((file.extents(), file.precision()), (EXTENTS, 32));
            assert_eq!(file.logical_name(), Some("lfn://test/7"));
            let rounded = Vec::from_iter(numbers(&links).iter().map(|&it| f64::from(it as f32)));
            assert_eq!(numbers::<f32>(&file.read(&lattice).unwrap()), rounded);
        });
    }
}

#[test]
fn files_without_a_checksum_are_read_if_unitary() {
    let lattice = alone();
    let links = random(&lattice);
    let mut data = big_endian(&links, 3);
    assert_eq!(numbers(&read(&plain(DOUBLE, &data), &lattice).unwrap()), numbers(&links));

    let short = plain(&format!("{DOUBLE}<rows>2</rows>"), &big_endian(&links, 2));
    let restored = numbers(&read(&short, &lattice).unwrap());
    assert!(restored.iter().zip(numbers(&links)).all(|(a, b)| (a - b).abs() < 1e-14));

    data[576 + 2 * 144] ^= 0x40;
    let error = read(&plain(DOUBLE, &data), &lattice).unwrap_err();
    assert!(error.message().ends_with("link 2 at [1, 0, 0, 0] is not unitary"), "{error}");
}

#[test]
fn bad_files_are_refused_by_name() {
    let [alone, spread] = both();
    let good = bytes_of(&random(&alone), &Writer::new());
    let mut flipped = good.clone();
    flipped[good.len() - 400] ^= 1;
    let links_end = good.windows(15).position(|it| it == b"scidac-checksum").unwrap() - 16;
    let cases: [(&[u8], &str); _] = [
        (b"", "it is empty"),
        (b"BEGIN_HEADER", "it is not a LIME file"),
        (&good[..100], "it is truncated within the record's header at byte 0"),
        (&good[..links_end - 8], "the record `ildg-binary-data` has 27640 of its 27648 bytes"),
        (&good[..links_end], "it is truncated: no record `scidac-checksum` follows the links"),
        (&flipped, "it is corrupt: its links have the checksum"),
        (&[&good[..], b"more"].concat(), "it is corrupt: no LIME record starts at byte"),
        (&good.repeat(2), "it holds several configurations"),
        (&record("xlf-info", b""), "it has no record `ildg-format`"),
        (
            &plain(DOUBLE, &[0; 576]),
            "has 576 bytes, but a lattice [2, 3, 2, 4] in 64 bits takes 27648",
        ),
        (
            &plain("<field>su2gauge</field>", b""),
            "gives <field> as \"su2gauge\", and not as su3gauge",
        ),
        (&plain("<field>su3gauge</field>", b""), "`ildg-format` has no <precision>"),
        (&plain(&format!("{DOUBLE}<lx>{}</lx>", u64::MAX), b""), "has 0 bytes, but a lattice"),
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bad.lime");
    for (bytes, cause) in cases {
        std::fs::write(&path, bytes).unwrap();
        let error = ildg::read::<f64>(&path, &spread).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::File);
        assert!(
            error.message().contains("bad.lime`: ") && error.message().contains(cause),
            "{error}"
        );
    }
    let other = read(&good, &builder(&[3, 2, 2, 4]).build().unwrap()).unwrap_err();
    assert!(other.message().ends_with("its lattice is [2, 3, 2, 4], not [3, 2, 2, 4]"));
}

/// Whatever is done to a file, it is refused or gives the same links, and it never promises a
/// lattice that is larger than itself.
#[test]
fn damage_is_never_read_as_links() {
    let (lattice, mut random_number) = (alone(), fastrand::Rng::with_seed(1));
    let links = random(&lattice);
    let good = bytes_of(&links, &Writer::new().precision(32));
    let (due, mut refused) = (numbers(&read(&good, &lattice).unwrap()), 0);
    for _ in 0..1000 {
        let mut file = good.clone();
        for _ in 0..random_number.usize(1..4) {
            // Mostly among the headers, at either end.
            let near = random_number.usize(..=file.len().min(2000));
            let at = [near, file.len() - near / 6, random_number.usize(..=file.len())]
                [random_number.usize(..3)];
            let end = file.len().min(at + random_number.usize(1..9));
            match random_number.u8(..8) {
                0 => file.truncate(at),
                1 => drop(file.drain(at..end)),
                2 => file.insert(at, random_number.u8(..)),
                3 => file[at..end].fill(0xff),
                4 => file[at..end].fill(b'9'),
                _ => random_number.fill(&mut file[at..end]),
            }
        }
        let outcome = Reader::from_bytes(&file).and_then(|reader| {
            assert!(reader.extents().iter().product::<usize>() * 192 <= file.len());
            reader.read::<f64>(&lattice)
        });
        match outcome {
            Ok(links) => assert!(numbers(&links) == due),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 500, "{refused}");
}

#[test]
fn a_failed_write_leaves_nothing_behind() {
    let [_, lattice] = both();
    let links = random(&lattice);
    with_shared_path(&lattice, |path| {
        let error = ildg::write(path.join("nowhere"), &links).unwrap_err();
        assert!(error.message().contains("cannot write `"), "{error}");

        // Only the last step fails, when the finished file is to replace a folder.
        std::fs::create_dir_all(path).unwrap();
        assert!(ildg::write(path, &links).unwrap_err().message().contains("links.lime`: "));
        assert_eq!(std::fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);

        let error = Writer::new().precision(16).write(path, &links).unwrap_err();
        assert_eq!(error.message(), "ILDG has numbers of 32 or 64 bits, not of 16");
        let mut mixed = links.clone();
        mixed[2] = Field::new(&alone()).unwrap();
        let error = ildg::write(path, &mixed).unwrap_err();
        assert_eq!(error.message(), "the links are fields of different lattices");
    });
}

/// tmLQCD 5.2 writes these sums for the same links.
#[test]
fn unit_links_have_the_checksum_of_other_codes() {
    let lattice = Lattice::builder([4; 4]).queue(alone().queue()).build().unwrap();
    let unit = Field::from_fn(&lattice, |_| Su3::identity()).unwrap();
    let file = bytes_of(&[(); 4].map(|()| unit.clone()), &Writer::new());
    assert!(String::from_utf8_lossy(&file).contains("<suma>35b49a1b</suma><sumb>b49a1b35</sumb>"));
}

/// The file stays as the first release wrote it. Fuzzing starts from it too.
#[test]
fn a_stored_file_is_read() {
    let lattice = Lattice::builder([1, 1, 1, 2]).queue(alone().queue()).build().unwrap();
    let links = read(include_bytes!("../data/small.lime"), &lattice).unwrap();
    let due = numbers(&random(&lattice));
    assert!(numbers(&links).iter().zip(due).all(|(found, due)| (found - due).abs() < 1e-7));
}
