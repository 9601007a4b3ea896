//! The report as a page, in a browser.

use qmpi_tests::*;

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
    needs!(Program("chromium"));
    let t = Case::on_mpich();
    let name = "</script><img src=x onerror=document.title=1><!--";
    t.library("cc", "tally")
        .program("control")
        .run(&format!("qmpi run {OBSERVERS} -t ./libtally.so -- $MPIEXEC -n 2 ./control plain '{name}'"));
    assert!(t.run("qmpi report").says(&[&name[..30]]).out.lines().all(|line| line.chars().count() <= 100));
    let script = format!(
        "const part = (title) => [...document.querySelectorAll('section')].find((s) => s.firstChild.textContent === title);
         const has = ['Findings', 'Time per rank', 'Point-to-point traffic', 'Message sizes', 'Values', 'Causes of waiting', 'tally.seen'].every(part);
         part('Call sites').querySelectorAll('th')[1].click();
         const before = part('Timeline').querySelector('.range').textContent;
         part('Timeline').querySelector('canvas').dispatchEvent(new WheelEvent('wheel', {{deltaY: -600}}));
         result = [has, part('Call sites').querySelectorAll('td')[1].textContent, before !== part('Timeline').querySelector('.range').textContent,
                   document.images.length, part('Regions').querySelector('td').textContent.length === {}]",
        name.len()
    );
    assert_eq!(in_chromium(&t, &script), "true,MPI_Barrier,true,0,true");
}

fn write_ten_thousand_ranks(t: &Case) {
    use xtask::synthetic::{Ending, write_profiles, write_ring};
    write_profiles(&t.path("qmpi-results/run"), 10_000, Ending::Finished).unwrap();
    write_ring(&t.path("qmpi-results/run"), 10_000, 4).unwrap();
}

#[test]
fn ten_thousand_ranks_make_a_small_page() {
    needs!(Program("chromium"));
    let t = Case::without_mpi();
    write_ten_thousand_ranks(&t);
    let script = "result = [document.querySelectorAll('canvas').length, document.querySelectorAll('*').length < 5000]";
    assert_eq!(in_chromium(&t, script), "4,true");
}

#[test]
fn ten_thousand_ranks_make_a_short_report() {
    let t = Case::without_mpi();
    write_ten_thousand_ranks(&t);
    let text = t.run("qmpi report");
    assert!(text.says(&["10,000 ranks"]).out.lines().count() < 200);
    assert!(text.out.lines().all(|line| line.chars().count() <= 100));
}
