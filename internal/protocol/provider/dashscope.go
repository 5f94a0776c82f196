package provider

// Alibaba's DashScope has written null as a string.
func init() {
	register(Habits{
		Endings: map[string]Ending{"null": Unfinished},
	})
}
