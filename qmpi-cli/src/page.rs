//! Puts the sources in `web/` and some data together as one page, which needs no other file.
//!
//! The modules stay as they are written. An import map gives each as a `data:` URL, so no bundler is needed.

use base64::prelude::{BASE64_STANDARD, Engine};
use html_escape::encode_text;
use serde_json::{Map, Value, json};

/// Each module's path below `web/src`, and its text.
const MODULES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));

/// Only a `<` could end a script element early.
fn script_text(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c")
}

fn import_map() -> Value {
    let entry = |(path, text): &(&str, &str)| {
        let source = BASE64_STANDARD.encode(format!("{text}//# sourceURL={path}"));
        (format!("#page/{path}"), format!("data:text/javascript;base64,{source}").into())
    };
    json!({"imports": Map::from_iter(MODULES.iter().map(entry))})
}

/// `data` has the shape of `PageData` in `web/src/types.d.ts`. The sentences are shown where no script runs.
pub fn assemble(title: &str, sentences: &[&str], data: &Value) -> String {
    let fill = |name: &str| match name {
        "title" => encode_text(title).into(),
        "sentences" => sentences.iter().map(|sentence| format!("<p>{}</p>", encode_text(sentence))).collect(),
        "style" => include_str!("../../web/src/page.css").into(),
        "imports" => script_text(&import_map()),
        "data" => script_text(data),
        _ => unreachable!("the template has no other name"),
    };
    // Names stand between pairs of `@`. What is filled in is never searched again, since it holds users' text.
    let parts = include_str!("../templates/page.html").split('@').enumerate();
    parts.map(|(index, part)| if index % 2 == 0 { part.to_owned() } else { fill(part) }).collect()
}
