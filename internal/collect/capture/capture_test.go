package capture

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/assay/assay/internal/base/host"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/report"
)

var serverFiles = map[string]string{
	"proc/sys/kernel/osrelease": "6.8.0\n", "proc/meminfo": "MemTotal:  131900000 kB\nMemFree: 5 kB", "proc/cmdline": "root=UUID=1 ip=gpu7 iommu=pt",
	"proc/self/mountinfo": "1 0 259:0 / /mnt/kv\\040cache rw,noatime - xfs /dev/nvme1n1 rw,inode64\n" +
		"2 0 0:50 / /mnt/keys rw - cifs //nas.corp/share rw,vers=3.1.1,username=ann,password=SECRET,,1,addr=10.0.0.9,rsize=4096\n" +
		"3 0 0:51 / /var/lib/docker/abc rw - ext4 /dev/sda rw\n4 0 0:52 / /tmp rw - tmpfs tmpfs rw\n",
	"proc/net/tcp": "sl\n0: 00000000:1F40 00000000:0000 0A 0:0 0:0 0 0 0 777\n", "proc/4194305/fd/3": "->socket:[777]",
	"proc/4194305/cmdline": strings.Join([]string{
		"vllm", "serve", "/home/ann/m", "--port", "8000", "--api-key", "-SECRET2", "SECRET3", "--max-num-batched-tokens=4096", "--enforce-eager", "--seed", "-1",
		"-hft", "SECRET4", "--otlp-traces-endpoint", "https://SECRET5@otel.corp/v1?k=SECRET6", "--master-addr", "gpu8",
		"--kv-transfer-config", `{"kv_role":"both","extra":{"secret_key":"SECRET7"}}`, "--extra", "a=1,hf_token=SECRET8", "",
	}, "\x00"),
	"proc/4194305/environ":              "VLLM_API_KEY=SECRET9\x00AWS_THING=SECRET10\x00VLLM_USE_V1=1\x00LMCACHE_REMOTE_URL=redis://:SECRET11@cache.corp\x00",
	"sys/block/nvme1n1/queue/scheduler": "[none] mq-deadline\n", "sys/block/nvme1n1/queue/nr_requests": "127\n", "sys/block/nvme1n1/device/firmware_rev": "1.3  \n",
	"sys/block/nvme1n1/device/nvme1/transport": "tcp\n", "sys/block/loop3/queue/scheduler": "none", "sys/dev/block/259:0": "->../../block/nvme1n1",
	"sys/class/net/eth0/mtu": "9000\n", "sys/class/net/eth0/speed": "-1\n", "sys/class/net/veth12/mtu": "1500\n", "sys/class/infiniband/mlx5_0/fw_ver": "28.39.1002\n",
}

func server(t *testing.T) setup.Section {
	if runtime.GOOS != "linux" {
		t.Skip("the files' names are Linux's")
	}
	root := t.TempDir()
	for name, content := range serverFiles {
		path := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, link := strings.CutPrefix(content, "->"); link {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, os.WriteFile(path, []byte(content), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", root) // so that no real nvidia-smi is asked
	return Machine(t.Context(), host.Machine{Proc: root + "/proc", Sys: root + "/sys"}, telemetry.Server, 8000, same)
}

func TestMachine(t *testing.T) {
	got := server(t).Settings
	delete(got, "os.platform")
	want := map[string]string{
		"kernel.release": "6.8.0", "kernel.options": "iommu=pt", "memory.gib": "126", "nic.eth0.mtu": "9000", "rdma.mlx5_0.firmware": "28.39.1002",
		"disk.nvme1n1.scheduler": "none", "disk.nvme1n1.nr_requests": "127", "disk.nvme1n1.firmware": "1.3", "disk.nvme1n1.transport": "tcp",
		"mount./mnt/kv cache.type": "xfs", "mount./mnt/kv cache.options": "rw,noatime,inode64", "mount./mnt/kv cache.disks": "nvme1n1",
		"mount./mnt/keys.type": "cifs", "mount./mnt/keys.options": "rw,vers=3.1.1,password=[redacted],rsize=4096",
		"process.command": "vllm serve /home/ann/m", "process.--api-key": "[redacted]", "process.-hft": "[redacted]", "process.--master-addr": "gpu8",
		"process.--max-num-batched-tokens": "4096", "process.--enforce-eager": "true", "process.--seed": "-1", "process.--extra": "a=1,hf_token=[redacted]",
		"process.--otlp-traces-endpoint": "https://[redacted]@otel.corp/v1?[redacted]", "process.--kv-transfer-config": `{"extra":{"secret_key":"[redacted]"},"kv_role":"both"}`,
		"process.env.VLLM_API_KEY": "[redacted]", "process.env.VLLM_USE_V1": "1", "process.env.LMCACHE_REMOTE_URL": "redis://[redacted]@cache.corp",
	}
	for name := range got {
		want[name] += ""
	}
	for name, value := range want {
		if got[name] != value {
			t.Errorf("%s is %q, want %q", name, got[name], value)
		}
	}
}

func TestPublication(t *testing.T) {
	public := setup.New(server(t)).ForPublication(same).Of(telemetry.Server)
	for _, private := range []string{"corp", "gpu8", "ann", "/mnt", "SECRET"} {
		if strings.Contains(fmt.Sprint(public), private) {
			t.Errorf("%s is in %v", private, public)
		}
	}
	if public["process.--max-num-batched-tokens"] != "4096" || public["mount.2.options"] != "rw,noatime,inode64" || public["kernel.release"] != "6.8.0" {
		t.Errorf("too little is left: %v", public)
	}
}

func TestThisMachineReadsTheSameTwice(t *testing.T) {
	read := func() *setup.Config { return setup.New(Machine(t.Context(), host.This, telemetry.Server, 0, same)) }
	if first, second := read(), read(); len(first.Sections) != 1 || !reflect.DeepEqual(first, second) {
		t.Errorf("%v differs from %v", first, second)
	}
}

func TestGPUsOfAnOldDriver(t *testing.T) {
	s := settings{}
	s.gpus(t.Context(), func(_ context.Context, fields []string) ([][]string, error) {
		if len(fields) == 2 {
			return nil, errors.New("not a valid field to query")
		}
		return [][]string{{"0", "Tesla T4", "470.57", "90.04", "15360", "[N/A]", "1590", "5001", "3", "16"}}, nil
	})
	if s["gpu.0.name"] != "Tesla T4" || s["gpu.0.driver_version"] != "470.57" || s["gpu.0.pcie_link_width_max"] != "16" || len(s) != 8 {
		t.Error(s)
	}
}

func TestEngine(t *testing.T) {
	said := map[string]string{"api_key": "hunter2hunter2", "note": "use hunter2hunter2", "eos_token": "</s>", "chat_template": strings.Repeat("x", 500)}
	s := Engine(report.Engine{Name: "e", Weights: "Llama-3-8B.Q4_K_M.gguf"}, said, same).Settings
	if s["engine.note"] != "use [redacted]" || s["engine.eos_token"] != "</s>" || s["engine.quantization_by_name"] != "Q4_K_M" || !strings.HasPrefix(s["engine.chat_template"], "500 bytes, sha256 ") {
		t.Error(s)
	}
}

func same(text string) string { return text }
