//! An ordinary program on the ort crate, which knows nothing of ortshim. It serves six requests
//! on three threads, and prints a digest of each output.

use ort::{session::Session, value::Tensor};
use std::hash::{DefaultHasher, Hasher};

const SIDE: usize = 768;

fn serve(session: &mut Session, request: usize) -> u64 {
    let pixels: Vec<f32> = (0..3 * SIDE * SIDE).map(|i| ((i + request) % 251) as f32 / 251.0).collect();
    let input = Tensor::from_array(([1, 3, SIDE, SIDE], pixels)).unwrap();
    let outputs = session.run(ort::inputs![input]).unwrap();
    let mut digest = DefaultHasher::new();
    for value in outputs[0].try_extract_tensor::<f32>().unwrap().1 {
        digest.write_u32(value.to_bits());
    }
    digest.finish()
}

fn main() {
    let environment = ort::init().build().unwrap();
    // A run borrows its session mutably, so each thread has its own.
    let load = |first| (first, Session::builder(&environment).unwrap().commit_from_file("testdata/unet.onnx").unwrap());
    let threads = [0, 2, 4]
        .map(load)
        .map(|(first, mut session)| std::thread::spawn(move || [first, first + 1].map(|i| serve(&mut session, i))));
    for digest in threads.into_iter().flat_map(|thread| thread.join().unwrap()) {
        println!("{digest:016x}");
    }
}
