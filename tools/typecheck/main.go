// Typecheck checks the types of the packages below the current folder, and of their tests, for other systems.
//
//	go run ./tools/typecheck darwin/arm64 windows/amd64
//
// It reads the sources, where go vet would first compile every dependency for each system, which takes minutes.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/tools/go/packages"
)

func main() {
	for _, system := range os.Args[1:] {
		if err := check(system); err != nil {
			fmt.Fprintf(os.Stderr, "typecheck: %s: %v\n", system, err)
			os.Exit(1)
		}
	}
}

func check(system string) error {
	goos, goarch, _ := strings.Cut(system, "/")
	config := packages.Config{Mode: packages.LoadAllSyntax &^ packages.NeedTypesInfo, Tests: true, Env: append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch)}
	loaded, err := packages.Load(&config, "./...")
	if err == nil && (packages.PrintErrors(loaded) > 0 || len(loaded) == 0) {
		return errors.New("the code does not build")
	}
	return err
}
