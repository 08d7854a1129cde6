#ifndef TENON_SCHEDULER_GRAMMAR_WORKER_MAIN_H_
#define TENON_SCHEDULER_GRAMMAR_WORKER_MAIN_H_

#include "scheduler/scheduler.pb.h"
#include "xgrammar/compiler.h"

namespace tenon::scheduler::grammar {

// The life of a worker's process. It sends an empty Reply to say that it runs,
// and answers requests until `socket` closes. It enforces the limits of
// Compile by ending the process, which must have only one thread.
void RunWorker(int socket, const v1::Vocabulary& vocabulary,
               xgrammar::GrammarCompiler& compiler);

}  // namespace tenon::scheduler::grammar

#endif  // TENON_SCHEDULER_GRAMMAR_WORKER_MAIN_H_
