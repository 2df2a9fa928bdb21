package provider

// A Fencer is a [Provider] of memory that the host and a device's queued work
// both touch, such as pinned memory. Order on the queue does not protect it
// from the host, so the pool reuses a freed block only after a later Fence.
type Fencer interface {
	// Fence waits for all work that was queued before the call.
	Fence() error
}
