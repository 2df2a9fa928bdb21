module github.com/ortshim/go-ortshim/bench/peers

go 1.26.0

require (
	github.com/ortshim/go-ortshim v0.0.0
	github.com/yalue/onnxruntime_go v1.38.1
)

require (
	github.com/moby/sys/mountinfo v0.7.3 // indirect
	github.com/prometheus/procfs v0.23.0 // indirect
	github.com/x448/float16 v0.8.4 // indirect
	golang.org/x/sys v0.51.0 // indirect
)

replace github.com/ortshim/go-ortshim => ../..
