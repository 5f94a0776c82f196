package provider

// DeepSeek breaks answers off when it is overloaded, and says so only in the finish reason.
func init() {
	register(Habits{
		Endings: map[string]Ending{"insufficient_system_resource": Aborted, "aborted": Aborted},
		Counts:  map[string]Count{"prompt_cache_hit_tokens": Cached},
	})
}
