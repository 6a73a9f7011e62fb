//! XDMF's elements, with what they include and refer to in its place.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use roxmltree::Node;

use super::xpath::select;
use crate::error::{Result, bail, ensure, error};
use crate::limits::MAX_DEPTH;

/// Includes may make a document this many times as long, and by this much in any case.
const MOST_GROWTH: usize = 64;
const FREE_ELEMENTS: usize = 1 << 16;

pub struct Markup<'a> {
    root: Node<'a, 'a>,
    /// Every step may have the same pointer.
    targets: RefCell<HashMap<&'a str, Vec<Node<'a, 'a>>>>,
    elements_left: Cell<usize>,
}

/// The first of these attributes that the element has, in lower case.
pub fn keyword(node: Node, names: &[&str]) -> Option<String> {
    let value = names
        .iter()
        .find_map(|&name| node.attribute(name).filter(|value| !value.is_empty()));
    value.map(|value| value.trim().to_lowercase())
}

pub fn text_of(node: Node) -> String {
    let texts = node.children().filter(Node::is_text);
    texts.filter_map(|text| text.text()).collect()
}

impl<'a> Markup<'a> {
    pub fn new(root: Node<'a, 'a>) -> Self {
        Self {
            root,
            targets: RefCell::default(),
            elements_left: Cell::new(FREE_ELEMENTS + MOST_GROWTH * root.descendants().count()),
        }
    }

    fn targets(&self, pointer: &'a str) -> Result<Vec<Node<'a, 'a>>> {
        if let Some(known) = self.targets.borrow().get(pointer) {
            return Ok(known.clone());
        }
        let found = select(self.root, pointer)?;
        ensure!(
            !found.is_empty(),
            Input,
            "{:?} leads nowhere",
            pointer.trim()
        );
        self.targets.borrow_mut().insert(pointer, found.clone());
        Ok(found)
    }

    /// Adds the elements that `node` stands for.
    fn resolve(
        &self,
        node: Node<'a, 'a>,
        depth: usize,
        found: &mut Vec<Node<'a, 'a>>,
    ) -> Result<()> {
        let left = self
            .elements_left
            .get()
            .checked_sub(1)
            .filter(|_| depth < MAX_DEPTH);
        self.elements_left
            .set(left.ok_or_else(|| error!(Input, "its includes never end"))?);
        let pointer = match (node.tag_name().name(), node.attribute("Reference")) {
            ("include", _) => match (
                node.attribute("href").unwrap_or(""),
                node.attribute("xpointer"),
            ) {
                ("", Some(pointer)) => pointer,
                (other, _) => bail!(
                    Input,
                    "including another file, such as {other:?}, is not supported"
                ),
            },
            (_, Some("XML")) => node.text().unwrap_or(""),
            (_, Some(pointer)) => pointer,
            _ => {
                found.push(node);
                return Ok(());
            }
        };
        self.targets(pointer)?
            .into_iter()
            .try_for_each(|target| self.resolve(target, depth + 1, found))
    }

    /// Those of `parent` that have one of these `names`.
    pub fn children(&self, parent: Node<'a, 'a>, names: &[&str]) -> Result<Vec<Node<'a, 'a>>> {
        let mut found = Vec::new();
        for child in parent.children().filter(Node::is_element) {
            self.resolve(child, 0, &mut found)?;
        }
        found.retain(|node| names.contains(&node.tag_name().name()));
        Ok(found)
    }

    pub fn child(&self, parent: Node<'a, 'a>, name: &str) -> Result<Option<Node<'a, 'a>>> {
        Ok(self.children(parent, &[name])?.first().copied())
    }
}
