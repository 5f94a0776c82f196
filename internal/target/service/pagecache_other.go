//go:build !linux

package service

import "errors"

// PageCacheShare is not known on this system.
func PageCacheShare(string, bool) (float64, error) {
	return 0, errors.New("the page cache can be inspected only on Linux")
}
