//! Result folders: old, damaged, large; and the page.

use proptest::{prelude::*, test_runner::RngSeed, test_runner::TestRunner};
use qmpi_tests::*;
use serde_json::json;

const SAMPLE: &str = "mkdir -p qmpi-results && tar -xzf $ROOT/tests/samples/format-1.tar.gz -C qmpi-results";

/// The example `heat` on two ranks, under every tool that records.
#[test]
fn the_sample_of_format_1_opens_whole() {
    let t = Case::on("mpich");
    t.run(SAMPLE);
    let report = t.report();
    assert_eq!(
        [&report["complete"], &report["trace"]["messages"], &report["check"]["findings"]],
        [&json!(true), &json!(400), &json!([])]
    );
    expect(
        &by_function(&report["profile"]["regions"]["halo"], "calls"),
        &[("Isend", 800), ("Waitall", 400), ("Allreduce", 0)],
    );
    assert_eq!(
        columns(&report["matrix"]["pairs"], &["from", "messages", "bytes"]),
        json!([[0, 200, 1600], [1, 200, 1600]])
    );
    assert_eq!(
        [&report["profile"]["values"]["cells"]["max"], &report["watchdog"]["alarm"]],
        [&json!(200000.0), &json!(false)]
    );
}

#[test]
fn what_cannot_be_read_is_named() {
    let t = Case::on("mpich");
    t.fails("qmpi report").says(&["cannot read the results in qmpi-results"]);
    t.fails("mkdir qmpi-results; qmpi report").says(&["no results in qmpi-results"]);
    t.run(&format!(
        "{SAMPLE} && cd qmpi-results/*/1 && truncate -s 20000 trace.qrec && : >matrix.qrec && echo text >check.qrec && \
         printf '\\x63' | dd of=profile.qrec bs=1 seek=8 conv=notrunc"
    ));
    t.run("qmpi report").says(&[
        "is truncated to 20000",
        "matrix.qrec: it is empty",
        "not a QMPI result file",
        "newer format version 99",
    ]);
    let report = t.report();
    assert_eq!([&report["complete"], &report["run"]["incomplete_ranks"]], [&json!(false), &json!([1])]);
    expect(&by_function(&report["profile"], "calls"), &[("Isend", 400)]);
    t.fails("truncate -s 0 qmpi-results/*/*/*; qmpi report").says(&["nothing in", "can be read"]);
}

#[test]
fn random_damage_never_makes_the_command_panic() {
    let t = Case::on("mpich");
    let files: Vec<String> = t.run(&format!("{SAMPLE} && ls qmpi-results/*/1/*")).out.lines().map(Into::into).collect();
    let word =
        prop_oneof![Just(0), Just(u64::MAX), Just(i64::MAX as u64), Just(i32::MAX as u64), 0..9u64, any::<u64>()];
    let damage = prop::collection::vec((prop_oneof![2..300usize, 2050..2500usize], word), 1..12);
    let mut runner = TestRunner::new(ProptestConfig {
        rng_seed: RngSeed::Fixed(3),
        cases: 60,
        failure_persistence: None,
        ..Default::default()
    });
    let outcome = runner.run(&(0..files.len(), damage), |(file, damage)| {
        let path = t.path(&files[file]);
        let (whole, mut bytes) = (std::fs::read(&path).unwrap(), std::fs::read(&path).unwrap());
        damage.iter().for_each(|(at, word)| {
            bytes.chunks_mut(8).skip(*at).take(1).for_each(|chunk| chunk.copy_from_slice(&word.to_le_bytes()))
        });
        std::fs::write(&path, bytes).unwrap();
        let all = t.try_run("qmpi report; qmpi report --format html; qmpi export --format perfetto -o p");
        std::fs::write(&path, whole).unwrap();
        prop_assert!(!all.err.contains("panicked") && all.code <= 2, "{}", all.err);
        Ok(())
    });
    outcome.unwrap();
}

/// Opens the page in Chromium, runs `script` there, and gives what that puts in `result`.
fn in_chromium(t: &Case, script: &str) -> String {
    let page = t.run("qmpi report --format html").out;
    assert!(!page.contains("http://") && !page.contains("https://"));
    let probe = format!(
        "<script>let result; {script}; document.body.replaceChildren(`RESULT ${{result}} END`)</script></body>"
    );
    std::fs::write(t.path("page.html"), page.replace("</body>", &probe)).unwrap();
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync";
    let dom = t.run(&format!("timeout 100 chromium {flags} $([ $(id -u) != 0 ] || echo --no-sandbox) --user-data-dir=chromium --dump-dom page.html")).out;
    dom.rsplit_once("RESULT ").and_then(|(_, rest)| rest.split_once(" END")).unwrap().0.into()
}

#[test]
fn the_page_works_and_names_stay_text() {
    let t = Case::on("mpich");
    let name = "</script><img src=x onerror=document.title=1><!--";
    t.program("control").run(&format!("qmpi run {OBSERVERS} -- $MPIEXEC -n 2 ./control plain '{name}'"));
    assert!(t.run("qmpi report").says(&[&name[..30]]).out.lines().all(|line| line.chars().count() <= 100));
    let script = format!(
        "const part = (title) => [...document.querySelectorAll('section')].find((s) => s.firstChild.textContent === title);
         const has = ['Findings', 'Time per rank', 'Point-to-point traffic', 'Message sizes', 'Values'].every(part);
         part('Call sites').querySelectorAll('th')[1].click();
         const before = part('Timeline').querySelector('.range').textContent;
         part('Timeline').querySelector('canvas').dispatchEvent(new WheelEvent('wheel', {{deltaY: -600}}));
         result = [has, part('Call sites').querySelectorAll('td')[1].textContent, before !== part('Timeline').querySelector('.range').textContent,
                   document.images.length, part('Regions').querySelector('td').textContent.length === {}]",
        name.len()
    );
    assert_eq!(in_chromium(&t, &script), "true,MPI_Barrier,true,0,true");
}

#[test]
fn ten_thousand_ranks_make_a_short_report_and_a_small_page() {
    let t = Case::on("mpich");
    xtask::synthetic::write(&t.path("qmpi-results/run"), 10_000, &["profile", "matrix", "trace"], 4).unwrap();
    let text = t.run("qmpi report");
    assert!(
        text.says(&["10,000 ranks"]).out.lines().count() < 200
            && text.out.lines().all(|line| line.chars().count() <= 100)
    );
    let script = "result = [document.querySelectorAll('canvas').length, document.querySelectorAll('*').length < 5000]";
    assert_eq!(in_chromium(&t, script), "4,true");
}
