//! NumPy's slices, such as `[0, 1:3, ..., ::-1]`.

use tenrill::error::Result;
use tenrill::tensor::Tensor;

use crate::compute::compute;

/// `text` is what stands between the brackets.
pub fn slice(value: &Tensor, text: &str) -> Result<Tensor> {
    const MASKS: [&str; 4] = ["begin_mask", "end_mask", "shrink_axis_mask", "ellipsis_mask"];
    let (mut bounds, mut masks) = ([const { Vec::new() }; 3], [0i64; 4]);
    let parts = Vec::from_iter(text.split(',').map(str::trim));
    require!(parts.len() <= 32, "a slice may have at most 32 parts")?;
    for (axis, part) in parts.into_iter().enumerate() {
        let wrong = || invalid!("'{part}' is not an index, or a range such as 1:5:2");
        let number = |word: &str| {
            Some(word.trim())
                .filter(|word| !word.is_empty())
                .map(|word| word.parse::<i64>().map_err(|_| wrong()))
                .transpose()
        };
        let numbers = if part == "..." { Vec::new() } else { part.split(':').map(number).collect::<Result<_>>()? };
        let (range, flags) = match numbers[..] {
            [] => ([0, 0, 1], [false, false, false, true]),
            [Some(index)] => ([index, index.saturating_add(1), 1], [false, false, true, false]),
            [begin, end] | [begin, end, _] => {
                let step = numbers.get(2).copied().flatten().unwrap_or(1);
                ([begin.unwrap_or(0), end.unwrap_or(0), step], [begin.is_none(), end.is_none(), false, false])
            }
            _ => return Err(wrong()),
        };
        bounds.iter_mut().zip(range).for_each(|(all, bound)| all.push(bound));
        masks.iter_mut().zip(flags).for_each(|(mask, flag)| *mask |= i64::from(flag) << axis);
    }
    let [begin, end, steps] = bounds.map(|all| Tensor::vector(&all));
    let attrs = Vec::from_iter(MASKS.into_iter().zip(masks.map(Into::into)));
    compute("StridedSlice", &[value, &begin?, &end?, &steps?], &attrs)
}
