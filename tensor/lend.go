package tensor

// Lend returns a second buffer over the memory of b, under a new name. Once it
// and every tensor, view and lease over it have gone, returned runs, exactly
// once and on the goroutine that dropped the last. It does not run if Lend fails.
func (b *Buffer) Lend(name string, returned func() error) (*Buffer, error) {
	if err := b.holdRange("lend", 0, 0); err != nil {
		return nil, err
	}
	lent := newMemory(b.mem.place, b.mem.size, b.mem.kind, name, func() error {
		b.mem.drop()
		return returned()
	})
	return &Buffer{handle{mem: lent}}, nil
}
