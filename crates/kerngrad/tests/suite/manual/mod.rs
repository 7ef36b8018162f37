//! The manual is true: its examples run, its links lead somewhere, and its table of support is made here.

mod examples;
mod page;
mod support;

use page::{Page, root};

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in Page::all() {
        let links = page.prose().flat_map(|line| line.split("](").skip(1));
        for link in links.filter_map(|rest| rest.split(')').next()) {
            if !link.starts_with("http") && !leads_somewhere(&page, link) {
                broken.push(format!("{}: {link}", page.name));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = Page::read("README.md".into());
    for page in Page::all().iter().filter(|page| page.name != readme.name) {
        assert!(readme.text.contains(&format!("({})", page.name)), "{}", page.name);
    }
}

fn leads_somewhere(page: &Page, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let own = root().join(&page.name);
    let path = if file.is_empty() { own } else { own.with_file_name(file) };
    let headings = || std::fs::read_to_string(&path).unwrap();
    path.exists() && (anchor.is_empty() || headings().lines().any(|line| anchor_of(line) == anchor))
}

/// As GitHub spells it.
fn anchor_of(line: &str) -> String {
    let Some(title) = line.strip_prefix('#') else { return String::new() };
    let title = title.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    title.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
}
