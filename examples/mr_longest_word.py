"""The longest word for each first letter, as an mrjob job: fastmr run mr_longest_word.py INPUT"""

from mrjob.job import MRJob


class MRLongestWord(MRJob):
    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--letters", default="abc", help="those to look for")

    def mapper(self, _, line):
        for word in line.split():
            if word[0] in self.options.letters:
                yield word[0], word

    def reducer(self, letter, words):
        yield letter, max(words, key=len)


if __name__ == "__main__":
    MRLongestWord.run()
