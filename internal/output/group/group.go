// Package group sorts items into groups, and keeps the order in which they first appear.
package group

// By returns the items that share a key, for each key.
func By[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	at := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, seen := at[key]; !seen {
			at[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[at[key]] = append(groups[at[key]], item)
	}
	return groups
}

// Adjacent is like By, but groups only items that follow one another.
func Adjacent[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	for i, item := range items {
		if i == 0 || keyOf(item) != keyOf(items[i-1]) {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], item)
	}
	return groups
}

// Names returns each distinct name of the items, other than "".
func Names[T any](items []T, nameOf func(T) string) (names []string) {
	for _, same := range By(items, nameOf) {
		if name := nameOf(same[0]); name != "" {
			names = append(names, name)
		}
	}
	return names
}
