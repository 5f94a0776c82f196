//go:build !windows

package progress

import "os"

func takesEscapes(*os.File) bool { return true }
