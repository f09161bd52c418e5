use crate::support::{Outcome, example};

#[test]
fn connect_refused() -> Outcome {
    let output = example("connect_refused").output()?;
    let text = String::from_utf8(output.stdout)?;
    let lines: Vec<_> = text.lines().collect();
    let ["script: connecting", error, "error: the listener returns", "tick: exiting with code 1"] = lines[..]
    else {
        panic!("{text}");
    };
    assert!(error.starts_with("error: connect ECONNREFUSED 127.0.0.1:"), "{error}");
    assert_eq!(output.status.code(), Some(1));
    Ok(())
}
