// Work with plugins that may crash or hang. It runs in child processes, and the parent only keeps the books.
// After a fault the parent knows whose it was, and a new child does that task again without the culprit.
//
// The parent must not load a plugin itself.
#pragma once

#include <map>

#include "harness/child.hpp"

namespace plugdnn::harness {

struct Fault {
    std::string culprit; // An implementation, or a whole plugin.
    std::string stage;   // Such as "while planning".
    std::string what;    // Such as "hung".

    std::string text() const { return what + " " + stage; }
    // Then the library leaves it out of the ranked list. After any other fault, the task must leave it out.
    bool is_in_planning() const;
};

using Faults = std::vector<Fault>;

// Null if there is none.
const Fault* find_fault(const Faults& faults, std::string_view culprit);

// In a child: whom to blame for a fault while this lasts. Loading and planning are watched already.
class Suspect {
public:
    // `patience` is added to the time that it may take.
    Suspect(std::string name, std::string stage, double patience = 0);
    Suspect(const Suspect&) = delete;
    Suspect& operator=(const Suspect&) = delete;
    ~Suspect();

    // Of the innermost one.
    static void set_stage(std::string stage);
};

// Call it in a handler: whether what was caught says that memory ran out.
bool caught_lack_of_memory();

struct Findings {
    std::vector<Message> messages;
    Faults faults;
    std::string failure; // Why the task did not end, or empty.
    bool lacks_memory = false;
};

class Isolation {
public:
    // Gets the faults of its earlier tries. If it throws, so does `run`.
    using Task = std::function<void(size_t index, const Faults& faults, const Send& send)>;
    using Finished = std::function<void(size_t index, const Findings& findings)>;

    // A step that takes over `timeout` seconds counts as hung.
    Isolation(double timeout, std::function<void(const std::string&)> warn);

    // Does the tasks in order, until they are done or the user interrupts.
    void run(size_t count, const Task& task, const Finished& finished);
    // One task, which must end. It has no messages if the user interrupts.
    Findings run_one(const std::function<void(const Send&)>& task);

    bool met_faults() const { return met_faults_; }

private:
    void work(size_t first, size_t count, const Task& task, const Send& send);
    void note(const Message& message, const std::function<void()>& end_task);
    bool can_try_again();

    double timeout_;
    std::function<void(const std::string&)> warn_;
    std::map<std::string, std::string> banned_; // Why each is left out for good.
    std::map<std::string, int> hangs_;
    bool met_faults_ = false;

    // Of the task in progress.
    Findings findings_;
    Fault suspect_;
    double allowed_silence_ = 0;
    std::string error_;
};

} // namespace plugdnn::harness
