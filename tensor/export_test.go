package tensor

// ForgetDefault lets a test that sets the default device run again.
func ForgetDefault() { defaultDevice.Store(nil) }
