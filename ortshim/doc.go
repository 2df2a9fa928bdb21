// Package ortshim runs ONNX Runtime (ORT) on memory that Go manages: one pool,
// shared by all sessions, that holds what is live and gives the rest back.
//
// A program that uses github.com/yalue/onnxruntime_go adds two calls:
//
//	rt, err := ortshim.Install(ortshim.Config{})
//	err = rt.Apply(options) // before it creates a session with them
package ortshim
