// Package neuron drives AWS Inferentia and Trainium through libnrt, which it
// loads at run time. It has been tested against a strict fake of that library,
// and never on hardware.
//
// There are two ways in. [Tensor], [TensorSet] and [Model] are libnrt's own
// objects, with types and range checks. [Memory] presents a core as a
// [provider.Provider], so that the common pool, package tensor and ONNX Runtime
// can use it.
//
// # Ownership
//
// Invariant: libnrt is never given a handle that has been freed. A tensor is
// held by its handles, by each set that contains it and by each call that uses
// it, and is freed when the last of these lets go. A model's Close waits for its
// executions. So Close may come in any order, more than once and from any
// goroutine, and use after it gives [ErrClosed].
//
// libnrt itself is never closed, since other code in the process may share it.
package neuron
