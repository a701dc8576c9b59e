// Has Jest start with the files that had a failure last time.
'use strict';

const { failedFirst } = require('./report.cjs');

module.exports = ({ exports }) => {
  const { prototype } = exports.default;
  const { sort } = prototype;
  prototype.sort = function (tests) {
    return failedFirst(sort.call(this, tests), (test) => test.path);
  };
};
