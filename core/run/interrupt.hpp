// Turns Ctrl-C, SIGTERM and SIGHUP into an exception at the next wait, so that finished results can still be written.
#pragma once

namespace cudaprobe {

void catch_interrupts();

// The signal that arrived, or 0.
int interrupt_signal();

// Throws an `interrupted` error once a signal has arrived.
void throw_if_interrupted();

}  // namespace cudaprobe
