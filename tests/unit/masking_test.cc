#include "trace/masking.h"

#include <gmock/gmock.h>

#include <random>

#include "host/masked_command.h"

namespace vramtrace {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

// As the shim has it. Here `|` separates the arguments.
std::string MaskedArguments(const std::string& arguments) {
  std::array<char, 1024> room{};
  protocol::TextWriter out(room);
  protocol::CommandMasker::Mask(arguments, '|', out);
  return std::string(out.text());
}

TEST(MaskingTest, AnOrdinaryCommandStaysReadable) {
  for (std::string command : {
           "python train.py --lr 3e-4 --batch 32 --mode eval",
           "/opt/venv/bin/python3.12 -u -OO scripts/Train_v2.py --epochs=3 --fp16 True --gpus 0,1",
           "python -m torch.distributed.run --standalone --nproc-per-node 8 src/train.py --seed -1",
           "python /opt/venv/bin/accelerate launch train.py --max_new_tokens 128 --tokenizer fast",
           "python app.py optimizer.lr=0.01 +trainer.precision=bf16 --device cuda:1",
           "python app.py -- --pin-memory 1",
           "./solver 512 --grid=256 --verbose",
       }) {
    EXPECT_EQ(MaskedCommand(command), command);
    const std::string joined = command;
    std::replace(command.begin(), command.end(), ' ', '|');
    EXPECT_EQ(MaskedArguments(command), joined);
  }
}

TEST(MaskingTest, ACommandKeepsOnlyWhatIsPlainlyHarmless) {
  for (const auto& [arguments, masked] : Pairs{
           {"a|--hf-token=abc|--steps|5", "a --hf-token=*** --steps 5"},
           {"a|--wandb=0f1e2d3c4b5a|eval", "a --wandb=*** eval"},
           {"a|-p|hunter|-q|--n|1", "a -p *** -q --n 1"},
           {"a|-phunter|-ngl|99", "a -p*** -ngl ***"},
           {"a|db.url=mysql://me:pw@host|db.password=1234", "a db.url=*** db.password=***"},
           {"a|--auth|me|sesame|--x|1", "a --auth *** *** --x 1"},
           {"a|--password|-Xy7q|--apiKey|a=b", "a --password *** --apiKey ***"},
           {"a|--secret|key.py|login|sesame", "a --secret *** *** ***"},
           {"a|c2VjcmV0MTIz==|--Zx81QpLm9w|4111111111111111", "a *** *** ***"},
           {"a|--note|my own words|eval", "a --note *** eval"},
           {"python|-m|pkg.train|-m|sesame", "python -m pkg.train -m ***"},
           {"python|-X|dev|-Wignore|-umpkg", "python -X *** -W*** -umpkg"},
           {"python|-c|login('sesame')|--n|1", "python -c *** --n 1"},
           {"HF_TOKEN=sesame", "HF_TOKEN=***"},
       }) {
    EXPECT_EQ(MaskedArguments(arguments), masked);
  }
}

TEST(MaskingTest, InAJoinedCommandAValueMayHaveSpaces) {
  EXPECT_EQ(MaskedCommand("a --password=open sesame now --n 1"), "a --password=*** *** *** --n 1");
  EXPECT_EQ(MaskedCommand("python -c x = f( 1 )"), "python -c *** *** *** *** ***");
}

TEST(MaskingTest, AnOrdinaryLineStaysAsItIs) {
  for (const char* line : {
           R"(tokens = torch.randint(8000, (16, 128), device="cuda"))",
           R"(key = torch.empty(n // 2, device='cuda:1')  # the model's key, and its values)",
           R"(scores = torch.einsum("bhid,bhjd->bhij", query, key))",
           R"(batch = tokenizer("Hello, world", return_tensors="pt", pad_token="<pad>"))",
           R"(model = Qwen2ForCausalLM.from_pretrained("Qwen/Qwen2-VL-7B-Instruct"))",
           R"(model = load("meta-llama/Llama-3.1-8B-Instruct", "https://example.org/a:b"))",
           R"(key_states = rearrange(hf_hub_download(x), "b n (h d) -> b h n d"))",
           R"(x = torch.zeros(int(os.environ["HF_TOKEN"] != "")))",
           R"(CHECK(cudaMalloc(&keys, 1'000'000), "no room for the keys");)",
       }) {
    EXPECT_EQ(MaskedSource(line), line);
  }
}

TEST(MaskingTest, ALineLosesTheLiteralsThatANameOrTheirLookMarks) {
  for (const auto& [line, masked] : Pairs{
           {R"(f(api_key="abc", mode="eval"))", R"(f(api_key="***", mode="eval"))"},
           {R"(token: str = f'a\'b' + "c"; g("d"))", R"(token: str = f'***' + "***"; g("d"))"},
           {R"(login("abc"))", R"(login("***"))"},
           {R"(get(url, auth=("me", "abc"), x="y"))", R"(get(url, auth=("***", "***"), x="y"))"},
           {R"(f({"password": "abc", "a": "b"}))", R"(f({"password": "***", "a": "b"}))"},
           {R"(os.environ["HF_TOKEN"] = "abc")", R"(os.environ["HF_TOKEN"] = "***")"},
           {R"(f(getenv("API_KEY", "abc"), "d"))", R"(f(getenv("API_KEY", "***"), "d"))"},
           {R"(user, password = "me", "abc")", R"(user, password = "***", "***")"},
           {R"(f("mysql://me:a@b/c@host/db"))", R"(f("mysql://me:***@host/db"))"},
           {R"(f("https://abc@host/x?token=def"))", R"(f("https://***@host/x?token=***"))"},
           {R"(f("hf_abcdefghijklmnop", "Bearer abc"))", R"(f("***", "Bearer ***"))"},
           {R"(f("123e4567-e89b-12d3-a456-426614174000"))", R"(f("***"))"},
           {R"(system("mysql -pabc"))", R"(system("mysql -p***"))"},
           {R"(f()  # password: abc)", R"(f()  # password:***)"},
           {R"(const char key[] = "abc"; // token=def)",
            R"(const char key[] = "***"; // token=***)"},
           {R"(f(secret="cut sho)", R"(f(secret="***)"},
           {"f(password=(\n\"abc\"),\nx=\"y\")", "f(password=(\n\"***\"),\nx=\"y\")"},
           {"key = '''abc\ndef'''\nx = 'y'", "key = '''***\n***'''\nx = 'y'"},
           {"!wandb login abc\n%env HF_TOKEN=abc", "!wandb login ***\n%env HF_TOKEN=***"},
       }) {
    EXPECT_EQ(MaskedSource(line), masked);
    EXPECT_EQ(MaskedSource(masked), masked);
  }
}

TEST(MaskingTest, RandomKeysAreKnownByTheirLookAlone) {
  constexpr std::string_view kAlphabet =
      "abcdef0123456789ghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_";
  std::mt19937 random(1);
  for (const size_t letters : {16, 36, 62, 64}) {
    for (int i = 0; i < 2000; ++i) {
      std::string key(32 + random() % 32, ' ');
      for (char& c : key) c = kAlphabet[random() % letters];
      const auto keeps_nothing = testing::Not(testing::HasSubstr(key.substr(8, 12)));
      ASSERT_THAT(MaskedSource("f('" + key + "')"), keeps_nothing);
      for (const char* before : {"a ", "a --x ", "a --x=", "a x=", "a -", "a --"}) {
        ASSERT_THAT(MaskedCommand(before + key), keeps_nothing);
        ASSERT_THAT(MaskedCommand(before + key + "=1"), keeps_nothing);
      }
    }
  }
}

TEST(MaskingTest, AnyTextCanBeMasked) {
  constexpr std::string_view kPieces = "\"'\\([{}]),;=:#/@%!-p key \n\xff";
  std::mt19937 random(1);
  for (int i = 0; i < 5000; ++i) {
    std::string text(random() % (i % 100 == 0 ? 3000 : 40), ' ');
    for (char& c : text) c = kPieces[random() % kPieces.size()];
    const auto lines = [](const std::string& all) {
      return std::count(all.begin(), all.end(), '\n');
    };
    ASSERT_EQ(lines(MaskedSource(text)), lines(text));
    ASSERT_LE(MaskedCommand(text).size(), 3 * text.size());
  }
}

}  // namespace
}  // namespace vramtrace
