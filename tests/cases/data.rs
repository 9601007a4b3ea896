//! Results for other programs, and of many runs: tables, CSV, Parquet, `diff`, `summary`, and the tables of anyone's tool.

use qmpi_tests::*;
use serde_json::{Value, json};

fn json_of(t: &Case, command: &str) -> Value {
    serde_json::from_str(&t.run(&format!("{command} --format json")).out).unwrap()
}

/// The rows that Python's own reader finds, with these columns.
fn csv_of(t: &Case, command: &str, names: &[&str]) -> Value {
    let reader = "import csv, json, sys; print(json.dumps(list(csv.DictReader(sys.stdin))))";
    columns(
        &serde_json::from_str(&t.run(&format!("{command} --format csv | python -c '{reader}'")).out).unwrap(),
        names,
    )
}

fn with_tally() -> Case {
    let t = Case::on_mpich();
    t.library("cc", "tally").program("ring");
    t
}

#[test]
fn a_tools_table_is_merged_and_appears_everywhere() {
    for t in each_mpi() {
        t.library("cc", "tally").program("ring");
        t.same_as_bare("-t ./libtally.so", "-n 2 ./ring").says(&["tally.seen", "MPI_Send 20 10"]);
        let (report, name) = (t.report(), "=cmd|<b>,\"x\"");
        let rows = columns(&report["tally"]["seen"], &["name", "calls", "halves"]);
        assert_eq!(
            (&rows[0], rows.as_array().unwrap().last().unwrap()),
            (&json!(["MPI_Recv", 20, 10]), &json!([name, -50, 0]))
        );
        assert!(
            report["complete"] == true && report["tally"]["seen"][0]["per_rank"]["calls"]["min"] == 10.0,
            "{report}"
        );
        let csv = csv_of(&t, "qmpi report --table tally.seen", &["name", "calls"]);
        assert_eq!(csv.as_array().unwrap().last().unwrap(), &json!([format!("'{name}"), "-50"]));
        assert_eq!(
            csv_of(&t, "qmpi report --table tally.rank_seen --ranks 1 --top 1", &["rank", "calls"]),
            json!([["1", "-25"]])
        );
        t.run("qmpi run -q -o three -t ./libtally.so -- $MPIEXEC -n 3 ./ring && qmpi diff qmpi-results three")
            .says(&["tally.seen MPI_Send calls 20 30"]);
        assert!(!t.run("qmpi diff qmpi-results three --format html").says(&["u003cb>"]).out.contains("<b>"));
    }
}

#[test]
fn a_tools_table_outlives_a_kill() {
    let t = with_tally();
    t.program("delays").fails("qmpi run -q -t ./libtally.so -- $MPIEXEC -n 2 timeout -s KILL 2 ./delays hang");
    let report = t.report();
    assert!(
        report["complete"] == false
            && columns(&report["tally"]["seen"], &["name", "calls"])
                .as_array()
                .unwrap()
                .contains(&json!(["MPI_Recv", 2]))
    );
}

#[test]
fn a_bad_table_stops_the_job_with_its_cause() {
    with_tally()
        .fails("qmpi run -t './libtally.so(titles=\"a,b,B\")' -- $MPIEXEC -n 1 ./ring")
        .says(&["cannot declare the table `seen`", "`B` twice"]);
}

#[test]
fn any_list_and_each_ranks_rows_are_tables() {
    let t = with_tally();
    t.run(&format!("qmpi run {OBSERVERS} -- $MPIEXEC -n 2 ./ring"));
    let report = t.report();
    let lines = csv_of(&t, "qmpi report --table ' Profile.Lines '", &["function"]);
    assert_eq!(lines, columns(&report["profile"]["lines"], &["function"]));
    assert_eq!(
        csv_of(&t, "qmpi report --table matrix.pairs --ranks 1", &["from", "to", "bytes"]),
        json!([["1", "0", "40"]])
    );
    let own = json_of(&t, "qmpi report --table profile.rank_lines");
    assert_eq!(columns_for(&own, "Send", &["rank", "calls"]), json!([[0, 10], [1, 10]]));
    let selected = json_of(&t, "qmpi report --ranks 1,5-7");
    assert_eq!(
        (&selected["profile"]["functions"]["MPI_Send"]["calls"], &selected["trace"]["messages"]),
        (&json!(10), &json!(10))
    );
    t.run("qmpi report --top 1 --wide").says(&["... and"]);
    t.fails("echo kept >old && qmpi report --table profile.none -o old")
        .says(&["no table `profile.none`", "trace.causes"]);
    t.run("cat old").says(&["kept"]);
    t.fails("qmpi report --ranks 9").says(&["none of the ranks"]);
}

#[test]
fn the_manuals_query_runs_on_the_parquet_export() {
    let t = with_tally();
    t.run(&format!(
        "qmpi run {OBSERVERS} -t ./libtally.so -- $MPIEXEC -n 2 ./ring && qmpi export --format parquet -o data"
    ));
    let manual = std::fs::read_to_string(root().join("docs/data.md")).unwrap();
    let rows = |query: &str| -> Value {
        std::fs::write(t.path("query.sql"), query).unwrap();
        serde_json::from_str(
            &t.run(
                "python -c 'import duckdb, json; print(json.dumps(duckdb.sql(open(\"query.sql\").read()).fetchall()))'",
            )
            .out,
        )
        .unwrap()
    };
    assert_eq!(
        sorted(rows(manual.split("```sql").nth(1).unwrap().split("```").next().unwrap())),
        json!([[0, 1, 10, 40], [1, 0, 10, 40]])
    );
    let totals = [
        "count(*) FROM 'data/events/*.parquet' WHERE kind = 'call'",
        "sum(calls) FROM 'data/profile.lines.parquet'",
        "sum(calls) FROM 'data/profile.rank_lines.parquet'",
        "-min(calls) FROM 'data/tally.seen.parquet'",
    ];
    assert_eq!(
        rows(&format!("SELECT {}", totals.map(|total| format!("(SELECT {total})")).join(", "))),
        json!([[50, 50, 50, 50]])
    );
    t.fails("qmpi export --format parquet -o data").says(&["exists already"]);
}

#[test]
fn diff_follows_lines_that_have_moved_and_judges_a_slowdown() {
    for t in each_mpi() {
        let program = |before: &str, pause: u32| {
            let steps = format!(
                "{before}\nMPI_Barrier(MPI_COMM_WORLD);\nif (!rank) usleep({pause});\nMPI_Barrier(MPI_COMM_WORLD);"
            );
            let source = format!(
                "int main(void) {{ int rank; MPI_Init(0, 0); MPI_Comm_rank(MPI_COMM_WORLD, &rank);\n{steps}\nreturn MPI_Finalize(); }}"
            );
            std::fs::write(t.path("app.c"), source).unwrap();
            t.run("$MPICC -g -include mpi.h -include unistd.h app.c -o app");
        };
        program("", 100_000);
        t.run("qmpi run -q -o old -- $MPIEXEC -n 2 ./app");
        program("\n\nMPI_Bcast(&(int){0}, 1, MPI_INT, 0, MPI_COMM_WORLD);", 700_000);
        t.run("qmpi run -q -o new -- $MPIEXEC -n 3 ./app");
        let diff = json_of(&t, "qmpi diff old new");
        let (first, number) = (&diff["lines"][0], |value: &Value| value.as_f64().unwrap());
        assert_eq!(
            json!([
                first["function"],
                first["line"],
                first["old"]["line"],
                first["old"]["calls"],
                first["new"]["calls"]
            ]),
            json!(["MPI_Barrier", 7, 5, 2, 3])
        );
        assert_eq!(columns_for(&diff["lines"], "Bcast", &["old"]), json!([[null]]));
        let speedup = number(&diff["seconds"]["old"]) / number(&diff["seconds"]["new"]);
        assert!((number(&diff["efficiency"]) - speedup * 2.0 / 3.0).abs() < 1e-9, "{diff}");
        assert_eq!(
            t.fails("qmpi diff old new --fail-above ' 10 %'")
                .says(&["app.c:7 (was 5)", "efficiency", "above 10%"])
                .code,
            1
        );
        t.run("qmpi diff new old --fail-above 10");
    }
}

#[test]
fn summary_adds_runs_up_and_names_a_damaged_one() {
    let t = with_tally();
    t.program("heat").run("for job in '2 ./ring' '3 ./ring' '2 ./heat'; do qmpi run -q -- $MPIEXEC -n $job; done");
    let user = t.report()["run"]["user"].clone();
    t.run("mkdir qmpi-results/broken && echo nothing >qmpi-results/broken/host.qrec && tar -xzf $ROOT/tests/samples/format-1.tar.gz -C qmpi-results");
    let groups = |flags: &str| {
        sorted(columns(&json_of(&t, &format!("qmpi summary {flags}"))["groups"], &["key", "runs", "ranks"]))
    };
    assert_eq!(groups("--since 1hour"), json!([["./heat", 1, 2], ["./ring", 2, 5]]));
    assert_eq!(groups("--by USER"), sorted(json!([[user, 3, 7], ["unknown", 1, 2]])));
    assert_eq!(groups("--since 2999/01/31"), json!([]));
    t.run("qmpi summary --by mpi").says(&["4 runs, and 1 skipped", "skipped qmpi-results/broken"]);
    t.run("qmpi run -q -o one -- $MPIEXEC -n 2 ./heat && ln -s $PWD/one/* link");
    let (group, report) = (&json_of(&t, "qmpi summary one")["groups"][0], json_of(&t, "qmpi report one"));
    let in_mpi: f64 = report["profile"]["rank_times"]
        .as_array()
        .unwrap()
        .iter()
        .map(|time| time["mpi_seconds"].as_f64().unwrap())
        .sum();
    assert!(
        group["seconds"] == report["run"]["seconds"]
            && (group["mpi_seconds"].as_f64().unwrap() - in_mpi / 2.0).abs() < 1e-9,
        "{group}"
    );
    assert_eq!(csv_of(&t, "qmpi summary one ./one link", &["key", "runs"]), json!([["./heat", "1"]]));
    t.fails("qmpi summary --since soon").says(&["give a date"]);
}
