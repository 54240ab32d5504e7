//! Puts nodes in an order in which each comes after its inputs.

/// A depth-first order that keeps the given order wherever that is already valid. Uses no recursion.
///
/// `source(node, k)` is `None` past a node's last input, and `Some(None)` for an input that need not come first.
/// The error is a node on a cycle.
pub fn topological_order(
    count: usize,
    source: impl Fn(usize, usize) -> Option<Option<usize>>,
) -> Result<Vec<usize>, usize> {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        New,
        Open,
        Placed,
    }
    let (mut marks, mut order, mut stack) = (vec![Mark::New; count], Vec::with_capacity(count), Vec::new());
    for root in 0..count {
        if marks[root] == Mark::New {
            stack.push((root, 0));
        }
        while let Some((node, next)) = stack.pop() {
            marks[node] = Mark::Open;
            let Some(input) = source(node, next) else {
                marks[node] = Mark::Placed;
                order.push(node);
                continue;
            };
            stack.push((node, next + 1));
            match input.map(|input| (input, marks[input])) {
                Some((input, Mark::New)) => stack.push((input, 0)),
                Some((input, Mark::Open)) => return Err(input),
                _ => {}
            }
        }
    }
    Ok(order)
}
