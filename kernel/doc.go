// Package kernel is the manymodes command: it sets up the kernel, Jupyter and XLA, opens the lab,
// and runs notebooks without a browser. Neither notebooks nor models import it. The kernel itself
// is internal/front.
//
// Each start writes a kernelspec of its own into a temporary folder, and the command's flags reach
// cells through that kernelspec's environment. So any number of labs and runs can share one home,
// and the user's own Jupyter settings and kernels are left alone.
package kernel
