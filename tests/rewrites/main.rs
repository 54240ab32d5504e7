//! Random networks give the same results with fusion on and off, and for any shapes and thread count.

mod layers;
mod loops;
mod network;

use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use tenrill::exec::Trace;
use tenrill::session::{Request, RunOptions, Session};
use tenrill::tensor::{DType, Tensor};

use self::network::{Network, noise};

/// The fetches' values under all rewrites, on one thread and on all, are the same, and close to those without fusion.
fn compare(sessions: &[Session; 3], request: Request, feed: &Tensor) -> Result<(), TestCaseError> {
    let [fused, alone, plain] =
        sessions.each_ref().map(|session| session.fetch(request, &[feed], &RunOptions::default()).unwrap());
    prop_assert_eq!(&fused, &alone);
    for (fused, plain) in fused.iter().zip(&plain) {
        prop_assert_eq!(fused.shape(), plain.shape());
        let largest = plain.values::<f32>().iter().fold(1.0, |largest, value| value.abs().max(largest));
        let error = (&fused.array::<f32>() - &plain.array::<f32>()).fold(0.0, |error, value| value.abs().max(error));
        prop_assert!(error <= 1e-3 * largest, "error {error} against values up to {largest}");
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(200))]

    #[test]
    fn fusion_changes_only_rounding(layers in vec((0..28usize, 0..1000usize), 1..14), also_fetched in 1..30usize, large in 315..330usize) {
        let (mut network, input) = Network::with_input(DType::F32, &[-1, 5, 7, 3]);
        layers.into_iter().for_each(|(kind, choice)| network.grow(kind, choice));
        let fetches: Vec<_> = network.values.last().into_iter().chain(network.values.get(also_fetched)).copied().collect();
        let (sessions, request) = (network.into_sessions(), Request { feeds: &[input], fetches: &fetches, targets: &[] });
        // The first batch is large enough to be run by rows, and the last ones get the plan that knows only the rank.
        for batch in [large].into_iter().chain(0..10).chain([40]) {
            compare(&sessions, request, &noise(&[batch, 5, 7, 3], batch))?;
        }
    }

    #[test]
    fn a_batch_can_run_a_few_images_at_a_time(layers in vec((0..28usize, 0..1000usize), 0..6), batch in 60..70usize, also_fetched in 1..20usize) {
        let (mut network, input) = Network::with_input(DType::F32, &[-1, 11, 12, 3]);
        [(0, 4), (0, 2)].into_iter().chain(layers).chain([(0, 0)]).for_each(|(kind, choice)| network.grow(kind, choice));
        let fetches: Vec<_> = network.values.last().into_iter().chain(network.values.get(also_fetched)).copied().collect();
        let request = Request { feeds: &[input], fetches: &fetches, targets: &[] };
        compare(&network.into_sessions(), request, &noise(&[batch, 11, 12, 3], batch))?;
    }

    #[test]
    fn a_recurrent_layers_input_products_can_leave_its_loop(sizes in [1..9usize, 1..20usize, 1..20usize, 1..150usize], first in 0..3i32) {
        let (mut network, input) = Network::with_input(DType::F32, &[-1; 3]);
        let state = network.recurrent(input, first, sizes);
        compare(&network.into_sessions(), Request { feeds: &[input], fetches: &[state], targets: &[] }, &noise(&sizes[..3], 0))?;
    }

    #[test]
    fn a_loop_of_formulas_can_run_in_place(ops in vec(0..12usize, 0..5), steps in 0..600i32, rows in 0..400usize, keeps_shape: bool) {
        let (mut network, input) = Network::with_input(DType::F32, &[-1, 3]);
        let fetches = network.iteration(input, steps, &ops, keeps_shape);
        let feed = noise(&[rows, 3], 0);
        compare(&network.into_sessions(), Request { feeds: &[input], fetches: &fetches, targets: &[] }, &feed)?;
        prop_assert_eq!(feed, noise(&[rows, 3], 0));
    }

    #[test]
    fn a_loop_with_kernels_can_run_in_place(ops in vec(0..5usize, 0..6), steps in 1..9i32, narrow in 0..9i32, rows in prop_oneof![0..3usize, 120..300usize]) {
        let (mut network, input) = Network::with_input(DType::F32, &[-1, 4]);
        let fetches = network.collection(input, steps, narrow, &ops);
        let (sessions, request) = (network.into_sessions(), Request { feeds: &[input], fetches: &fetches, targets: &[] });
        compare(&sessions, request, &noise(&[rows, 4], 0))?;
        let results = sessions[0].fetch(request, &[&noise(&[rows, 4], 0)], &RunOptions::default()).unwrap();
        prop_assert_eq!(results[3].values::<f32>(), [steps as f32, rows as f32, 4.0]);
    }

    #[test]
    fn a_resize_can_read_integers(size in [1..12i32, 1..12i32], method in 0..3usize) {
        let (mut network, input) = Network::with_input(DType::U8, &[-1; 4]);
        let floats = network.node("Cast", &[input], &[("DstT", DType::F32.into())]);
        let resized = network.with(["ResizeBilinear", "ResizeBicubic", "ResizeArea"][method], floats, Tensor::vector(&size).unwrap(), &[]);
        let pixels = Tensor::collect(&[2, 5, 7, 3], (0..).map(|index: usize| (index * 37) as u8)).unwrap();
        compare(&network.into_sessions(), Request { feeds: &[input], fetches: &[resized], targets: &[] }, &pixels)?;
    }
}

#[test]
fn a_trace_shows_the_layers_of_each_few_images() {
    let (mut network, input) = Network::with_input(DType::F32, &[-1, 64, 64, 3]);
    [(0, 4), (0, 0)].into_iter().for_each(|(kind, choice)| network.grow(kind, choice));
    let (batch, fetches, trace) = (2 * tenrill::pool::cores(), [network.values[2]], Arc::<Trace>::default());
    let (request, options) = (
        Request { feeds: &[input], fetches: &fetches, targets: &[] },
        RunOptions { trace: Some(trace.clone()), ..Default::default() },
    );
    network.into_sessions()[0].fetch(request, &[&noise(&[batch, 64, 64, 3], 0)], &options).unwrap();
    let images = Vec::from_iter(trace.steps().iter().map(|step| step.outputs[0].as_ref().unwrap().1[0]));
    assert_eq!(images, vec![1; 2 * batch]);
}
