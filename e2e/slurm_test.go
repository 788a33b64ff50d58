package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

const slurmConf = `ClusterName=test
SlurmctldHost=HOST(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=DIR/munge.sock,cred_expire=5
StateSaveLocation=DIR/state
SlurmdSpoolDir=DIR/spool
SlurmctldPidFile=DIR/ctld.pid
SlurmdPidFile=DIR/d.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
LaunchParameters=disable_send_gids
ReturnToService=2
KillWait=5
GresTypes=gpu
NodeName=HOST NodeAddr=127.0.0.1 CPUs=2 Gres=gpu:2 State=UNKNOWN
PartitionName=test Nodes=ALL State=UP
`

// A cluster is Slurm on one node, in a network namespace that has only loopback. Its one partition
// is not a default, so a job runs only if the user's options reach sbatch.
type cluster struct {
	t             *testing.T
	network, conf string
}

func startSlurm(t *testing.T) cluster {
	if os.Geteuid() != 0 || exec.Command("unshare", "--net", "true").Run() != nil {
		t.Skip("Slurm is tested only as root, in a network namespace of its own")
	}
	if _, err := exec.LookPath("slurmctld"); err != nil {
		lacks(t, "Slurm")
	}
	dir, err := os.MkdirTemp("", "slurm-") // A socket's path must be short, and open to all.
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o755))
	host, err := os.Hostname()
	must(t, err)
	host, _, _ = strings.Cut(host, ".")
	writeFile(t, dir+"/gpu0", nil) // Slurm counts a GPU only if it has a file.
	writeFile(t, dir+"/gpu1", nil)
	writeFile(t, dir+"/gres.conf", []byte("Name=gpu File="+dir+"/gpu[0-1]\n"))
	finish(t, exec.Command("mungekey", "-c", "-k", dir+"/munge.key"), 0)
	munge := exec.Command("unshare", "--net", "munged", "--foreground", "--force", "--key-file", dir+"/munge.key",
		"--socket", dir+"/munge.sock", "--pid-file", dir+"/munge.pid", "--seed-file", dir+"/munge.seed")
	daemon(t, munge)
	waitFor(t, "munge", func() bool { return exists(dir + "/munge.sock") })
	c := cluster{t, fmt.Sprintf("--net=/proc/%d/ns/net", munge.Process.Pid),
		"SLURM_CONF=" + writeFile(t, dir+"/slurm.conf", []byte(strings.NewReplacer("HOST", host, "DIR", dir).Replace(slurmConf)))}
	c.run("ip", "link", "set", "lo", "up")
	c.run("ip", "addr", "add", "127.0.0.2/8", "dev", "lo") // The resolver wants an address besides 127.0.0.1.
	daemon(t, c.inside(exec.Command("slurmctld", "-D")))
	daemon(t, c.inside(exec.Command("slurmd", "-D")))
	t.Cleanup(func() {
		c.run("scancel", "--partition=test")
		c.drain()
	})
	waitFor(t, "Slurm's node", func() bool {
		state, _ := c.inside(exec.Command("sinfo", "--noheader", "--format=%T")).Output()
		return string(state) == "idle\n"
	})
	return c
}

// inside moves a command to the cluster's login node.
func (c cluster) inside(cmd *exec.Cmd) *exec.Cmd {
	nsenter, err := exec.LookPath("nsenter")
	must(c.t, err)
	cmd.Env = append(cmd.Environ(), c.conf)
	cmd.Args, cmd.Path = append([]string{nsenter, c.network, cmd.Path}, cmd.Args[1:]...), nsenter
	return cmd
}

func (c cluster) run(name string, args ...string) string {
	c.t.Helper()
	return finish(c.t, c.inside(exec.Command(name, args...)), 0)
}

func (c cluster) drain() {
	c.t.Helper()
	waitFor(c.t, "Slurm's queue to empty", func() bool { return c.run("squeue", "--noheader") == "" })
}
