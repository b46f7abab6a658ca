// The command destroys no file, reports what it cannot write, and keeps others' text as text.
#include "command/command.hpp"

namespace plugdnn::testing {
namespace {

namespace fs = std::filesystem;

class Output : public ::testing::Test {
protected:
    TemporaryFolder folder;
    std::string trace = folder.write("a.log", "eltwise 4\n");

    Finished run(const std::string& script) const { return shell(folder, script); }
    std::string text_of(const char* name) const { return read_text(folder.path() / name); }
};

TEST_F(Output, ReplacesOnlyAFileOfItsOwnKind) {
    run("cp a.log b.log; ln -s a.log link; echo '<!DOCTYPE html>' > index.html; echo '{}' > other.json");
    for (const char* words :
         {"compare --html a.log a.log", "compare --html a.log b.log", "compare --html link b.log",
          "compare --html index.html b.log", "tune a.log -o a.log", "tune a.log -o other.json"}) {
        const Finished finished = run(std::string("plugdnn ") + words);
        EXPECT_EQ(finished.status, 2) << words;
        EXPECT_CONTAINS(finished.err, "is left untouched");
        EXPECT_EQ(finished.out, "") << "it must refuse before the work";
    }
    EXPECT_EQ(text_of("a.log"), "eltwise 4\n");
    EXPECT_EQ(text_of("index.html"), "<!DOCTYPE html>\n");
    EXPECT_EQ(text_of("other.json"), "{}\n");

    EXPECT_EQ(run("plugdnn compare --html r.html a.log && plugdnn compare --html r.html eltwise 77").status,
              0);
    EXPECT_CONTAINS(text_of("r.html"), "forward_training 77");
}

TEST_F(Output, RefusesAPathThatItCannotWriteBeforeTheWork) {
    for (const char* words : {"compare --html missing/r.html", "compare --html .", "compare --html ''",
                              "tune -o .", "tune -o missing/t.json"}) {
        const Finished finished = run(std::string("plugdnn ") + words + " a.log");
        EXPECT_EQ(finished.status, 2) << words;
        EXPECT_EQ(finished.out, "") << words;
    }
}

TEST_F(Output, WritesIntoAPipe) {
    run("mkfifo pipe; timeout 60 cat pipe > page & plugdnn compare --html pipe a.log; wait;"
        "timeout 60 cat pipe > tuning & plugdnn tune a.log -o pipe; wait");
    EXPECT_TRUE(fs::is_fifo(folder.path() / "pipe"));
    EXPECT_CONTAINS(text_of("page"), "</html>");
    EXPECT_EQ(json::parse(text_of("tuning"))["entries"].size(), 1U);

    EXPECT_EQ(json::parse(run("plugdnn tune a.log -o /dev/stdout | cat").out)["entries"].size(), 1U);
    run("echo first > all; plugdnn compare --html /dev/stdout a.log >> all");
    EXPECT_TRUE(text_of("all").starts_with("first\n<!DOCTYPE html>"));
}

TEST_F(Output, KeepsModesAndLinks) {
    EXPECT_EQ(run("ln -s t.json link; plugdnn tune a.log -o link && plugdnn compare --html r.html a.log && "
                  "chmod 600 t.json r.html && plugdnn tune eltwise 5 -o link && plugdnn compare --html "
                  "r.html a.log")
                  .status,
              0);
    EXPECT_TRUE(fs::is_symlink(folder.path() / "link"));
    EXPECT_EQ(json::parse(text_of("t.json"))["entries"].size(), 2U);
    for (const char* name : {"t.json", "r.html"})
        EXPECT_EQ(fs::status(folder.path() / name).permissions(),
                  fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Output, AFailedWriteLeavesTheOldFile) {
    run("plugdnn compare --html r.html a.log");
    const std::string old = text_of("r.html");
    const Finished finished = run("ulimit -f 2; plugdnn compare --html r.html eltwise 5 > /dev/null");
    EXPECT_EQ(finished.status, 2);
    EXPECT_CONTAINS(finished.err, "cannot write r.html");
    EXPECT_EQ(text_of("r.html"), old);
    EXPECT_EQ(run("ls -A").out, "a.log\nr.html\n");
}

TEST_F(Output, AWriteErrorShowsInTheExitStatus) {
    for (const char* words : {"--version", "list --help", "list", "list --json", "explain a.log",
                              "compare a.log", "compare --json --html r.html a.log", "tune a.log -o t.json",
                              "check cpu_ref --problem 'eltwise 4'"}) {
        const Finished finished = run(std::string("plugdnn ") + words + " > /dev/full");
        EXPECT_EQ(finished.status, 2) << words;
        EXPECT_CONTAINS(finished.err, "write error");
    }
    EXPECT_CONTAINS(text_of("r.html"), "</html>");
    EXPECT_CONTAINS(text_of("t.json"), "eltwise");
    EXPECT_EQ(run("plugdnn run --json -- true 2> /dev/full").status, 2);
}

TEST_F(Output, LackOfMemoryIsNoWrongResult) {
    if (sanitized) GTEST_SKIP() << "a sanitizer needs the whole address space";
    for (const char* words :
         {"compare eltwise", "tune -o t.json eltwise", "check cpu_jit --problem eltwise\\"}) {
        const Finished finished = run(std::string("ulimit -v 1500000; plugdnn ") + words + " 400000000");
        EXPECT_NE(finished.status, 0) << words;
        EXPECT_CONTAINS(finished.err, "does not fit in memory");
        EXPECT_LACKS(finished.out, "WRONG");
        EXPECT_LACKS(finished.out, "FAILED");
    }
}

TEST_F(Output, OthersTextCannotSteerTheTerminal) {
    const std::string escapes = "\x1b[2J\xc2\x9b";
    json manifest = json::parse(read_text(FAULTY_PLUGINS "/faulty.json"));
    manifest["library"] = FAULTY_PLUGINS "/" + manifest["library"].get<std::string>();
    manifest["version"] = manifest["description"] = escapes;
    folder.write("faulty" + escapes + ".json", manifest.dump());
    folder.write("damaged" + escapes + ".json", escapes);
    const std::string list = folder.write(escapes + ".txt", "eltwise 4\neltwise --alg=" + escapes + " 4\n");
    const std::string page = folder.path() / "r.html";
    const std::vector<std::string> commands[] = {
        {"list"},
        {"explain", "--backends", "faulty:escapes*", list},
        {"compare", "--backends", "faulty:escapes*", "--html", page, list},
        {"tune", "--backends", "faulty:escapes*", list, "-o", list + ".out"},
        {"check", "faulty:escapes*", "--problem", "eltwise 4"},
        {"list", escapes}};
    for (std::vector<std::string> words : commands) {
        for (int form = 0; form < 2; ++form, words.emplace_back("--json")) {
            const Finished finished = command(words, {{"PLUGDNN_PLUGIN_PATH", folder.path()}});
            const std::string all = finished.out + finished.err + read_text(page);
            EXPECT_CONTAINS(all, "[2J");
            EXPECT_EQ(all.find_first_of("\x1b\x9b"), std::string::npos) << words[0] << all;
        }
    }
}

} // namespace
} // namespace plugdnn::testing
