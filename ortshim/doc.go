// Package ortshim runs ONNX Runtime (ORT) on memory that Go manages: one pool,
// shared by all sessions, that holds what is live and gives the rest back.
//
// A program that uses github.com/yalue/onnxruntime_go, itself or through a
// library, adds one call before it makes its sessions:
//
//	rt, err := ortshim.Install(ortshim.Config{})
package ortshim
