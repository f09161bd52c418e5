//! Each name that Node has is either here too, or stops the run. `src/js/missing/node.txt` lists them.

use std::fs;
use std::process::{Command, Output, Stdio};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/js/names");

fn run(program: impl AsRef<std::ffi::OsStr>) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_phaseloop"));
    command.arg("run").arg(program).stdin(Stdio::null());
    command.output().unwrap()
}

/// Checks that working out `expression` stops the run at its line, whatever the program catches.
fn assert_refused(expression: &str) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("use.js");
    let text = format!(
        "(async () => {{\n  try {{\n    const value = {expression};\n  }} catch {{}}\n  console.log('went on');\n}})();"
    );
    fs::write(&path, text).unwrap();
    let output = run(&path);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{expression}\n{stderr}");
    assert!(
        stderr.contains("phaseloop cannot run"),
        "{expression}\n{stderr}"
    );
    assert!(stderr.contains(" 3 │"), "{expression}\n{stderr}");
    assert!(output.stdout.is_empty(), "{expression}");
}

#[test]
fn every_name_of_node_is_present_or_stops_the_run() {
    let output = run(format!("{FOLDER}/compare.js"));
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let report = String::from_utf8(output.stdout).unwrap();
    let different: Vec<_> = report
        .lines()
        .filter(|line| line.starts_with("differs "))
        .collect();
    assert!(different.is_empty(), "{}", different.join("\n"));
    let lacking: Vec<_> = report
        .lines()
        .filter_map(|line| line.strip_prefix("lacking "))
        .collect();
    assert!(!lacking.is_empty());
    lacking.into_iter().for_each(assert_refused);
}

#[test]
fn any_use_of_a_placeholder_stops_the_run() {
    for expression in [
        "new Blob([])",
        "new (class extends Blob {})()",
        "Blob.prototype.text()",
        "`${require('os').arch}`",
        "String(Intl)",
        "Object.create(Blob.prototype).size",
        "console.dir(Blob.prototype)",
        "console.log(Blob)",
        "console.log({ Intl })",
        "console.dir(require('http'))",
        "WebAssembly.compile()",
        "require('http').METHODS",
        "require('http').STATUS_CODES[200]",
        "require('domain').create",
        "require('node:test')('a', () => {})",
        "(await import('node:zlib')).gzipSync('')",
        "({ ...require('os') }).cpus()",
        "Object.assign({}, require('fs/promises')).watch('.')",
        "({ ...process }).cpuUsage()",
        "console.log(require('os'))",
        "console.log(process.versions)",
        "require('util').promisify(require('child_process').exec)('ls')",
    ] {
        assert_refused(expression);
    }
}

#[test]
fn what_needs_intl_stops_the_run() {
    for expression in [
        "new Intl.NumberFormat()",
        "(1000).toLocaleString('de-DE')",
        "(5).toLocaleString('en-US', { style: 'currency', currency: 'USD' })",
        "new Date().toLocaleDateString(undefined, { weekday: 'long' })",
        "'é'.localeCompare('e')",
    ] {
        assert_refused(expression);
    }
}

#[test]
fn a_refusal_in_a_package_names_the_users_line() {
    let folder = tempfile::tempdir().unwrap();
    let package = folder.path().join("node_modules/cores");
    fs::create_dir_all(&package).unwrap();
    fs::write(
        package.join("index.js"),
        "module.exports = () => require('os').cpus();",
    )
    .unwrap();
    let main = folder.path().join("main.js");
    fs::write(&main, "const cores = require('cores');\n\ncores();\n").unwrap();
    let output = run(&main);
    assert_eq!(output.status.code(), Some(2));
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(stderr.contains("cannot run `os.cpus`"), "{stderr}");
    assert!(
        stderr.contains("a package uses it, after line 3 of"),
        "{stderr}"
    );
}

#[test]
fn temporal_is_undefined_to_a_test_and_refused_in_use() {
    let folder = tempfile::tempdir().unwrap();
    let main = folder.path().join("main.js");
    fs::write(
        &main,
        "console.log(typeof Temporal);\nTemporal.Now.instant();",
    )
    .unwrap();
    let output = run(&main);
    assert_eq!(output.stdout, b"undefined\n");
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot run `Temporal`"));
}
