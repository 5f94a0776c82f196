package provider

// Anthropic leaves what was read from its cache, or written to it, out of the input. Some gateways add it.
func init() {
	register(Habits{
		Endings: map[string]Ending{
			"end_turn": Stopped, "stop_sequence": Stopped, "tool_use": Stopped,
			"max_tokens": Capped, "model_context_window_exceeded": Capped, "refusal": Filtered,
		},
		Counts: map[string]Count{"cache_read_input_tokens": CacheRead, "cache_creation_input_tokens": CacheWritten, "thinking_tokens": Reasoning},
	})
}
