package provider

// Zhipu ends a stream that failed with a finish reason.
func init() {
	register(Habits{
		Endings: map[string]Ending{"sensitive": Filtered, "network_error": Aborted},
	})
}
