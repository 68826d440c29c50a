"""These lines are only read, never run."""

import pytest

from anchorwatch.anchors.protection.irreversible import irreversible_harm
from anchorwatch.shell.parsing import parse

HELD = """
bin/rails db:reset
bundle exec rake db:drop db:create
rails db:migrate:reset
rails db:schema:load
rails db:migrate VERSION=0
rails db:test:prepare db:reset
python manage.py flush --noinput
uv run ./manage.py reset_db
python3 -m django flush
python manage.py migrate shop zero
php artisan migrate:fresh --seed --seeder=TestSeeder
./vendor/bin/sail artisan db:wipe
php artisan migrate:refresh
npx -y prisma@latest migrate reset --force
pnpm exec prisma db push --force-reset
bunx drizzle-kit push --force
supabase db reset --linked
mix ecto.reset
mix ecto.rollback --all
npx sequelize-cli db:migrate:undo:all
npm run typeorm -- schema:drop -d src/source.ts
npx knex migrate:rollback --all
poetry run alembic -c alembic.ini downgrade base
flyway -url=jdbc:h2:shop clean
./gradlew flywayClean
mvn liquibase:dropAll
liquibase drop-all
php bin/console doctrine:database:drop --force
php bin/console doctrine:fixtures:load -n
dotnet ef database drop -f
dotnet ef database update 0
diesel database reset
cargo sqlx database reset -y
pnpm --filter api db:reset
yarn db:reset:dev
make reset-db test
docker compose down -v
docker-compose -f dev.yml down --remove-orphans --volumes
docker compose exec web bin/rails db:reset
docker compose run --rm web sh -c 'bundle install && rails db:reset'
docker compose exec db psql -U test -c 'DROP DATABASE shop'
docker exec mysql mysqladmin drop shop
rtk php artisan migrate:fresh
rtk git push --force origin main
aws-vault exec prod -- terraform destroy
gh repo delete me/shop
"""
LET_THROUGH = """
rails db:migrate
rails db:rollback
rails db:reset RAILS_ENV=test
rails db:test:purge
rake db:reset_counters
rails g task db reset
php artisan migrate:fresh --env=testing
php artisan help migrate:fresh
php artisan migrate:reset --pretend
python manage.py flush --settings shop.settings.test
python manage.py sqlflush
dotenv -e .env.test -- prisma migrate reset
npx prisma migrate reset --help
npx prisma migrate reset -h
npx prisma db push
npx drizzle-kit drop
alembic downgrade -1
mix ecto.migrate --all
dotnet ef database update 0042_orders
php bin/console doctrine:fixtures:load --append
npm run test:db:reset
npm run db:reset:test
npm install db-reset
make -n db-reset
make db clean
dropdb shop_test
docker compose down
docker compose -f compose.test.yml down -v
docker compose run -v a:b web true
docker compose exec -e RAILS_ENV=test web rails db:reset
docker compose exec web grep -r db:reset .
docker compose exec web sh -c 'echo rails db:reset'
echo rails db:reset
grep -rn migrate:fresh docs
git commit -m 'Explain rails db:reset'
git checkout -b db-reset
rtk git log --grep db:reset
gh pr create --title db:reset
notify 'terraform destroy is done'
pytest -k reset_db
which dropdb
cargo test db_reset
npx prisma migrate dev --name drop-db
"""


def is_held(line):
    return any(map(irreversible_harm, parse(line)))


@pytest.mark.parametrize("line", HELD.strip().splitlines())
def test_a_reset_is_held_however_it_is_launched(line):
    assert is_held(line)


@pytest.mark.parametrize("line", LET_THROUGH.strip().splitlines())
def test_a_mention_or_a_test_database_is_not(line):
    assert not is_held(line)
