package install

import (
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/ortshim/go-ortshim/internal/sys/ortlib"
)

// A machine is a processor's number in each binary format.
type machine struct {
	elf   elf.Machine
	macho macho.Cpu
	pe    uint16
}

var machines = map[string]machine{
	"amd64": {elf.EM_X86_64, macho.CpuAmd64, pe.IMAGE_FILE_MACHINE_AMD64},
	"arm64": {elf.EM_AARCH64, macho.CpuArm64, pe.IMAGE_FILE_MACHINE_ARM64},
}

// checkMachine refuses a library for another processor, which the dynamic
// loader would later report as a missing file. On a processor that is not in
// machines, the loader has the only word.
func checkMachine(library string, cache ortlib.Cache) error {
	want, known := machines[cache.Arch]
	if !known {
		return nil
	}
	file, err := os.Open(library)
	if err != nil {
		return err
	}
	defer file.Close()
	if !want.runs(file, cache.OS) {
		return fmt.Errorf("its %s is not a library for %s", filepath.Base(library), platformOf(cache))
	}
	return nil
}

func (m machine) runs(library io.ReaderAt, goos string) bool {
	switch goos {
	case "windows":
		file, err := pe.NewFile(library)
		return err == nil && file.Machine == m.pe
	case "darwin":
		if universal, err := macho.NewFatFile(library); err == nil {
			return slices.ContainsFunc(universal.Arches, func(arch macho.FatArch) bool { return arch.Cpu == m.macho })
		}
		file, err := macho.NewFile(library)
		return err == nil && file.Cpu == m.macho
	default:
		file, err := elf.NewFile(library)
		return err == nil && file.Machine == m.elf
	}
}
