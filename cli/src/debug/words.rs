//! Cuts a command line into words. Quotes, backticks and brackets hold a word together, and a backslash is only a
//! backslash, so that `x:0[1, 2]` and regular expressions need no escaping.

use tenrill::error::Result;

/// The words as they were typed, and the mark that would close the last one if it is still open.
pub fn split(line: &str) -> (Vec<&str>, Option<char>) {
    let (mut words, mut start, mut closers) = (Vec::new(), None, Vec::new());
    for (at, letter) in line.char_indices() {
        if letter.is_whitespace() && closers.is_empty() {
            words.extend(start.take().map(|start| &line[start..at]));
            continue;
        }
        start.get_or_insert(at);
        match (closers.last(), letter) {
            (Some(&closer), _) if closer == letter => _ = closers.pop(),
            (Some('"' | '\'' | '`'), _) => {}
            (_, '"' | '\'' | '`') => closers.push(letter),
            (_, '[') => closers.push(']'),
            (_, '(') => closers.push(')'),
            _ => {}
        }
    }
    words.extend(start.map(|start| &line[start..]));
    (words, closers.pop())
}

fn unquoted(word: &str) -> String {
    let inside = |quote: char| word.strip_prefix(quote)?.strip_suffix(quote).filter(|inside| !inside.contains(quote));
    inside('"').or(inside('\'')).unwrap_or(word).into()
}

/// The words of a command, and the file of a trailing `> file`. In `eval x > 3` and `lp -e >3ms` there is none.
pub fn split_command(line: &str) -> Result<(Vec<String>, Option<String>)> {
    let (words, closer) = split(if line.trim_start().starts_with('#') { "" } else { line });
    closer.map_or(Ok(()), |closer| Err(invalid!("syntax error: the closing {closer} is missing")))?;
    let is_file =
        |word: &str| !word.contains(['`', '(', '[']) && !word.starts_with('=') && word.parse::<f64>().is_err();
    let (kept, file) = match words[..] {
        [.., ">"] => return Err(invalid!("syntax error: no file follows the >")),
        [ref kept @ .., ">", file] if is_file(file) => (kept, Some(file)),
        [.., "-e" | "-o" | "--execution_time" | "--op_time", _] => (&words[..], None),
        [ref kept @ .., last] if last.strip_prefix('>').is_some_and(is_file) => (kept, Some(&last[1..])),
        _ => (&words[..], None),
    };
    Ok((kept.iter().copied().map(unquoted).collect(), file.map(unquoted)))
}
