package recorder

// recent maps hashes to values, and forgets those that have been unused the longest. It holds two
// generations, so that the older can be dropped at once.
type recent[V any] struct {
	generation   int
	young, older map[uint64]V
}

func (r *recent[V]) get(hash uint64) (V, bool) {
	v, ok := r.young[hash]
	if !ok {
		if v, ok = r.older[hash]; ok {
			r.put(hash, v)
		}
	}
	return v, ok
}

func (r *recent[V]) put(hash uint64, v V) {
	if r.young == nil || len(r.young) >= r.generation {
		r.older, r.young = r.young, map[uint64]V{}
	}
	r.young[hash] = v
}
