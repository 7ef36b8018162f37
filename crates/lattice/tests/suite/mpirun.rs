//! Runs tests again in several processes.

use std::process::{Command, Output};

use kerngrad_lattice::{Error, ErrorKind, Field, Lattice, Ranks, ildg};

use crate::common::{DEVICES, IS_SPREAD};

/// Lets Open MPI run as root, with more ranks than processors, and on this machine alone. MPICH
/// does all that unasked.
const SETTINGS: [(&str, &str); 13] = [
    ("MPIEXEC_TIMEOUT", "900"),
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
    ("OMPI_MCA_hwloc_base_binding_policy", "none"),
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
    ("OMPI_MCA_plm_rsh_agent", "false"),
    ("OMPI_MCA_oob_tcp_if_include", "127.0.0.0/8"),
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,vader"),
    ("OMPI_MCA_btl_vader_single_copy_mechanism", "none"),
    ("KERNGRAD_THREADS", "1"),
];

fn mpirun(ranks: usize, arguments: &[&str]) -> Output {
    let devices = std::env::var(DEVICES).unwrap_or("cpu".into());
    Command::new("mpirun")
        .args(["-n", &ranks.to_string()])
        .arg(std::env::current_exe().unwrap())
        .args(["--test-threads=1", "--nocapture"])
        .args(arguments)
        .envs(SETTINGS)
        .envs([(IS_SPREAD, "1"), (DEVICES, &devices)])
        .output()
        .expect("`mpirun` is installed")
}

fn assert_passed(ranks: usize, output: &Output) {
    let [out, log] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    let has_passed = out.matches("test result: ").count() == ranks && !out.contains(" 0 passed");
    assert!(output.status.success() && has_passed, "on {ranks} ranks:\n{out}\n{log}");
}

/// The other modules can run so too, but each rank would compile all their kernels.
#[test]
fn results_are_the_same_on_1_2_and_4_ranks() {
    for ranks in [1, 2, 4] {
        let tests = ["spread::", "fields::", "files::", "sums::", "refusals::", "are_stored"];
        let alone = ["--skip=damage_is_never", "--skip=their_moments", "--skip=than_the_caches"];
        assert_passed(ranks, &mpirun(ranks, &[&tests[..], &alone].concat()));
    }
}

/// Runs the calling test on four ranks. There, `program` must fail, and `check` gets its error.
fn fails_on_four_ranks(program: fn(&Ranks) -> Result<(), Error>, check: fn(usize, Error)) {
    if std::env::var_os(IS_SPREAD).is_none() {
        let thread = std::thread::current();
        return assert_passed(4, &mpirun(4, &[thread.name().unwrap(), "--exact"]));
    }
    let ranks = Ranks::mpi().unwrap();
    assert_eq!((ranks.count(), ranks.rank_on_node()), (4, ranks.rank()));
    check(ranks.rank(), program(&ranks).unwrap_err());
    drop(ranks);
    assert_eq!(Ranks::mpi().unwrap_err().message(), "MPI has ended, and cannot start again");
}

fn lattice(ranks: &Ranks, extents: &[usize]) -> Result<Lattice, Error> {
    Lattice::builder(extents).queue(&kerngrad::Queue::open("cpu")?).ranks(ranks).build()
}

#[test]
fn an_error_on_one_rank_reaches_the_others() {
    fails_on_four_ranks(
        |ranks| {
            let field = Field::<f64>::new(&lattice(ranks, &[8, 8])?)?;
            if ranks.rank() == 2 {
                ildg::Reader::open("no such file")?;
            }
            field.get([0, 0]).map(drop)
        },
        |rank, error| match rank {
            2 => assert_eq!(error.kind(), ErrorKind::File),
            _ => assert!(error.message().contains("has stopped, and is needed for"), "{error}"),
        },
    );
}

#[test]
fn ranks_that_stray_are_told() {
    fails_on_four_ranks(
        |ranks| Field::<f64>::new(&lattice(ranks, &[8, 8])?)?.get([ranks.rank(), 0]).map(drop),
        |_, error| assert!(error.message().starts_with("the ranks are out of step"), "{error}"),
    );
}

#[test]
fn a_sum_that_one_rank_asks_for_is_not_added_to_the_next() {
    fails_on_four_ranks(
        |ranks| {
            let field = Field::from_fn(&lattice(ranks, &[8, 8])?, |_| 1.0)?;
            let report = field.sum();
            if ranks.rank() == 0 {
                report.value()?;
            }
            field.sum().value().map(drop)
        },
        // Those that are not told at once learn that a rank has stopped.
        |rank, error| {
            assert_eq!(error.kind(), ErrorKind::Ranks);
            assert!(
                rank != 0 || error.message().contains("rank 0 is adding up the sum at"),
                "{error}"
            );
        },
    );
}

#[test]
fn ranks_must_build_the_same_lattice_and_divide_it() {
    fails_on_four_ranks(
        |ranks| {
            let error = lattice(ranks, &[5, 6]).unwrap_err();
            assert_eq!(error.message(), "no grid of 4 ranks divides the lattice [5, 6]");
            lattice(ranks, &[if ranks.rank() == 3 { 12 } else { 8 }]).map(drop)
        },
        |_, error| assert!(error.message().contains("on rank 0, but extents [12]"), "{error}"),
    );
}
