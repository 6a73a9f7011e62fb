//! As much of XPath and XPointer as XDMF's writers use.

use roxmltree::Node;

use crate::error::{Error, Result, error};

fn unsupported(path: &str) -> Error {
    error!(Input, "the XPath {path:?} is not supported")
}

/// Splits `text` at each `separator` that is not within brackets or quotes.
fn split_outside(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let mut quote = None;
    text.split(move |letter| {
        let is_outside = depth == 0 && quote.is_none();
        match (letter, quote) {
            ('\'' | '"', None) => quote = Some(letter),
            (_, Some(open)) if letter == open => quote = None,
            ('[', None) if separator != '[' => depth += 1,
            (']', None) if separator != '[' => depth -= 1,
            _ => {}
        }
        is_outside && letter == separator
    })
}

/// None unless the `test` is `@name='value'`, or `self::name`, perhaps with alternatives.
fn passes(node: Node, test: &str) -> Option<bool> {
    if let Some((name, value)) = test.strip_prefix('@').and_then(|rest| rest.split_once('=')) {
        let value = value
            .trim()
            .strip_prefix(['\'', '"'])?
            .strip_suffix(['\'', '"'])?;
        return Some(node.attribute(name.trim()) == Some(value));
    }
    let mut names = test
        .split(" or ")
        .map(|own| own.trim().strip_prefix("self::"));
    names.try_fold(false, |any, name| {
        Some(any || name? == node.tag_name().name())
    })
}

/// The children of `parent` that a `step` such as `Grid[@Name='mesh'][1]` chooses.
fn children<'a, 't>(parent: Node<'a, 't>, step: &str) -> Option<Vec<Node<'a, 't>>> {
    let mut parts = split_outside(step, '[');
    let name = parts.next()?.trim();
    let is_named =
        |node: &Node| node.is_element() && (name == "*" || node.tag_name().name() == name);
    let mut chosen = Vec::from_iter(parent.children().filter(is_named));
    for part in parts {
        let test = part.trim().strip_suffix(']')?.trim();
        if let Ok(position) = test.parse::<usize>() {
            chosen = Vec::from_iter(chosen.get(position.checked_sub(1)?).copied());
            continue;
        }
        let verdicts: Vec<_> = chosen
            .iter()
            .map(|&node| passes(node, test))
            .collect::<Option<_>>()?;
        let mut verdicts = verdicts.into_iter();
        chosen.retain(|_| verdicts.next() == Some(true));
    }
    Some(chosen)
}

/// The elements of the document `root` that an absolute `path` or a pointer leads to.
pub fn select<'a, 't>(root: Node<'a, 't>, pointer: &str) -> Result<Vec<Node<'a, 't>>> {
    let pointer = pointer.trim();
    let within = |scheme: &str| pointer.strip_prefix(scheme)?.strip_suffix(')');
    let path = match (within("xpointer("), within("element(")) {
        (Some(path), _) => path.into(),
        (_, Some(positions)) => positions
            .split('/')
            .skip(1)
            .map(|at| format!("/*[{at}]"))
            .collect(),
        _ => pointer.to_owned(),
    };
    let mut nodes = vec![root];
    let mut steps = split_outside(&path, '/');
    if steps.next() != Some("") {
        return Err(unsupported(pointer));
    }
    for step in steps {
        nodes = if step.is_empty() {
            // Only the outermost, so that nothing is listed twice.
            nodes.dedup_by(|later, earlier| later.ancestors().any(|above| above == *earlier));
            nodes.iter().flat_map(Node::descendants).collect()
        } else {
            let found: Option<Vec<_>> = nodes.iter().map(|&node| children(node, step)).collect();
            found.ok_or_else(|| unsupported(pointer))?.concat()
        };
        nodes.sort();
    }
    Ok(nodes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pointers_of_each_writer_lead_to_their_elements() {
        let text = r#"<Xdmf><Domain><Grid Name="a/b[0]" id="1"><Topology id="2"/><Time id="3"/><Geometry id="4"/></Grid>
            <Grid Name="c" id="5"><Grid id="6"/><Grid id="7"/></Grid></Domain></Xdmf>"#;
        let document = roxmltree::Document::parse(text).unwrap();
        let ids = |pointer| {
            let nodes = select(document.root(), pointer).ok()?;
            Some(String::from_iter(
                nodes.iter().filter_map(|node| node.attribute("id")),
            ))
        };
        let mesh = r#"xpointer(//Grid[@Name="a/b[0]"]/*[self::Topology or self::Geometry])"#;
        assert_eq!(ids(mesh).unwrap(), "24");
        assert_eq!(ids("/Xdmf/Domain/Grid[@Name='c'][1]/Grid[2]").unwrap(), "7");
        assert_eq!(ids("element(/1/1/1/2)").unwrap(), "3");
        assert_eq!(ids("//Grid[last()]"), None);
    }
}
