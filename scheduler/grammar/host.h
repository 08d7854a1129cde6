// XGrammar cannot be interrupted or kept within a budget, and on a hard grammar
// it may overflow the stack or abort. So each grammar gets a process, with
// limits that the operating system enforces and nowhere to log to.
//
// A server's threads, weights and device make it unfit to fork. It runs its own
// program once more instead, as a host that prepares the vocabulary and then
// forks a worker for each grammar.

#ifndef TENON_SCHEDULER_GRAMMAR_HOST_H_
#define TENON_SCHEDULER_GRAMMAR_HOST_H_

namespace tenon::scheduler::grammar {

// For SchedulerOptions::grammar_host, in a program that calls the function
// below.
inline constexpr char kThisProgram[] = "/proc/self/exe";

// The argv[0] of a host. Its standard input is a socket, which brings a file
// with the Vocabulary and then a socket for each worker.
inline constexpr char kHostName[] = "tenon-grammars";

// Call it first in main. It does not return if the process is a host.
void RunHostIfStartedAsOne(int argc, char** argv);

}  // namespace tenon::scheduler::grammar

#endif  // TENON_SCHEDULER_GRAMMAR_HOST_H_
